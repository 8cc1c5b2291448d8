"""The append-only log of a chat, and what is derived from it."""
