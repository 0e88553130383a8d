"""XMP: its data model, the paths that lead into it, and its form as RDF."""
