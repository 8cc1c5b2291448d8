"""`hurried.py TIMERS PROGRAM ARGS…` runs clawmini with some of its adapters' timers changed."""

import importlib
import json
import runpy
import sys

HOMES = {
    "CONFIG_EVERY": "adapters.core.bridge",
    "KEY_WAIT": "adapters.matrix.receiver",
    "LAST_WORDS": "adapters.core.outgoing.outbound",
    "MESSAGE_AFTER": "adapters.core.outgoing.progress",
    "POLL_GRACE": "adapters.telegram.platform",
}

if __name__ == "__main__":
    _, timers, *sys.argv = sys.argv
    for name, seconds in json.loads(timers).items():
        module = importlib.import_module(HOMES[name])
        assert getattr(module, name) > seconds
        setattr(module, name, seconds)
    runpy.run_path(sys.argv[0], run_name="__main__")
