"""Shell scripts. `plugin` runs in the host, the rest in the worker."""
