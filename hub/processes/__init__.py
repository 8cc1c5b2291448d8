"""Starts and stops every child process."""
