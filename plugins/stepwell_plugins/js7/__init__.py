"""SOS JS7 job classes, as a dialect of Java."""
