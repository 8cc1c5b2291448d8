"""Takes each message from the log to its outcome. Only `hub.server` imports this; everyone else has `hub.api`."""
