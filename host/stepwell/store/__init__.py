"""The state folder: a SQLite database of jobs, and their payloads."""
