"""What the loaders of other systems share, and the commands that show what a ported flow will do."""

NOTHING = "nothing"  # the runtime that stands in for a script whose monitors alone are asked
