"""A scripted model on loopback, for running real agent CLIs. `script.py` lists the markers that steer it."""

from tests.emulators.model.script import HELLO, call
from tests.emulators.model.server import RESETS_AT, ModelServer

__all__ = ["HELLO", "RESETS_AT", "ModelServer", "call"]
