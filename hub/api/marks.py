"""The bookkeeping that tells how a turn went, for front ends that show it."""

from hub.chatlog.encoding import BOOKKEEPING
from hub.chatlog.records import Acted, Parked

__all__ = ["BOOKKEEPING", "Acted", "Parked"]
