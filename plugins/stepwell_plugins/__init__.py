"""The bundled plugins. They use the same hooks as anyone else's."""
