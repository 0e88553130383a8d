"""The legacy dialect: its grammar, its translation to JavaScript, and what `check` says about it."""
