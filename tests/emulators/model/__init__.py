"""A scripted model on loopback, for running real agent CLIs. `script.py` lists the markers that steer it."""

from tests.emulators.model.script import HELLO, NARRATION, THOUGHT, call
from tests.emulators.model.server import RESETS_AT, ModelServer

__all__ = ["HELLO", "NARRATION", "RESETS_AT", "THOUGHT", "ModelServer", "call"]
