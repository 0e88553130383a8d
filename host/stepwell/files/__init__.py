"""File system operations that keep their promises through a crash."""
