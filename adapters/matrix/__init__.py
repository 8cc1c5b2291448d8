"""The Matrix adapter. It needs the `matrix` extra."""
