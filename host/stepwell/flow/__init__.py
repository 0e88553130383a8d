"""The one model of a flow, and the loader of `flow.yaml`."""
