"""The web console and the JSON API. They run in a thread of the host, with connections of their own."""
