"""A driver turns a prompt into events and one result. Only this package knows any CLI by name."""
