"""For a plug-in that adds checks to `clawmini doctor`."""

from hub.findings import Check, Finding

__all__ = ["Check", "Finding"]
