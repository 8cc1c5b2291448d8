"""What an agent's CLI reports of itself."""

from hub.drivers.contract import BackgroundTask, CliCommand, Offer, QuotaWindow, Step

__all__ = ["BackgroundTask", "CliCommand", "Offer", "QuotaWindow", "Step"]
