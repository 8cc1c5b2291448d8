"""Limits that the CLI and the engine both hold to."""

TEXT_LIMIT = 1 << 20  # bytes of a message's text
TOO_LONG = "A message's text may be 1 MiB at most. Send it as a file."
