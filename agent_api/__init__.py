"""Tokens, and everything an untrusted agent may ask of the hub."""
