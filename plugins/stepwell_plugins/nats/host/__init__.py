"""The host's side: it offers work, and talks to the workers that take it."""
