"""Adds `--nats` to `run`, and the `worker` command."""
