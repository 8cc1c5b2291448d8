"""Chats that have a folder: opening one, working on a branch, and picking up a session."""
