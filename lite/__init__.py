"""Holds the one-file `clawmini-lite`."""
