"""Reads a live folder into flows."""
