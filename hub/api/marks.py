"""The bookkeeping that tells how a turn went, for front ends that show it."""

from hub.chatlog.encoding import BOOKKEEPING
from hub.chatlog.records import Acted, Called, Listed, Parked, Returned
from hub.chatlog.trace import trace_path

__all__ = ["BOOKKEEPING", "Acted", "Called", "Listed", "Parked", "Returned", "trace_path"]
