"""Tells an agent what it cannot see for itself: the time, and what was sent to the owner without it."""
