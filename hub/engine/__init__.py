"""Turns stored messages into turns of an agent, and gives each message exactly one outcome."""
