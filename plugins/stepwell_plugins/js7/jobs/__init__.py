"""The kinds of job, as they run in the worker."""
