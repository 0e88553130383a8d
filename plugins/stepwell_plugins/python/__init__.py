"""Python scripts, compiled by RestrictedPython. `plugin` runs in the host, the rest in the worker."""
