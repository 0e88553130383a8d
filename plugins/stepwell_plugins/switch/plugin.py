"""Enfocus Switch: legacy scripts and their packages."""
