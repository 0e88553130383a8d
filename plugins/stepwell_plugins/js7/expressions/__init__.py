"""JS7's expression language. `parsing` runs in the host, and what it makes is evaluated in the worker."""
