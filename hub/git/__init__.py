"""Runs git on an agent's files."""
