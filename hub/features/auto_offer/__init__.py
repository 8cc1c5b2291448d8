"""Offers the sandbox and `auto`, once, to agents that are older than those."""
