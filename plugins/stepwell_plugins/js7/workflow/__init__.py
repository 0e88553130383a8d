"""Workflow files. `control` runs in the worker, the rest in the host."""
