"""Moves jobs through flows: one process, one event loop, one writer."""
