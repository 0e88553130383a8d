"""Datasets, embedded metadata, file statistics and fonts. All of it runs in the worker.

Every worker imports `dataset`, `nodes` and `prefixes`, so these three load the rest only when it is used.
"""
