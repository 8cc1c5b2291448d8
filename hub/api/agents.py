"""What an agent's CLI reports of itself."""

from hub.drivers.contract import QuotaWindow, Step

__all__ = ["QuotaWindow", "Step"]
