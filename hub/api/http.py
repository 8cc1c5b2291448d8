"""For a plug-in that serves HTTP. It is apart because aiohttp is slow to import."""

from hub.server.listener import HANDLING, SHUTDOWN_SECONDS, listen, reachable, refusal

__all__ = ["HANDLING", "SHUTDOWN_SECONDS", "listen", "reachable", "refusal"]
