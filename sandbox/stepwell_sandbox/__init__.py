"""Runs a Python function in a process that the kernel confines. Knows nothing of jobs."""
