"""The side of `stepwell worker`: it takes offers, and runs their steps in the same sandbox as a host does."""
