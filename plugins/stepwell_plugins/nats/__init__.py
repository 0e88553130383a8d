"""Runs the elements of a pool on other machines, through NATS JetStream."""
