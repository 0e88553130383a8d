"""The objects that scripts see, written once for JavaScript and Java."""
