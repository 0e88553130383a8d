"""What the loaders of other systems share, and the commands that show what a ported flow will do."""
