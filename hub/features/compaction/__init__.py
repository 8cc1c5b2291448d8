"""Moves a long conversation to a new session that starts with a summary."""
