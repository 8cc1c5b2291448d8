"""Routers: they may rewrite, redirect or answer what the owner typed before an agent sees it."""
