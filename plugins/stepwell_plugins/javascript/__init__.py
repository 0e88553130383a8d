"""JavaScript, run by dukpy. `plugin` runs in the host, the rest in the worker."""
