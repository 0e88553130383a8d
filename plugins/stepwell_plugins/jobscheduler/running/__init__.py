"""Calls the hooks of jobs and monitors, and decides what becomes of the order."""
