"""For a plug-in that adds checks to `clawmini doctor`."""

from hub.findings import Finding

__all__ = ["Finding"]
