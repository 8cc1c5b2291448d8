"""Loopback stand-ins for the outside services, strict enough that the real clients can be tested on them."""
