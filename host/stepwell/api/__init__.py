"""The API that scripts see, written once. It runs in the worker."""
