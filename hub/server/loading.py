"""Keeps the hub's start short, and its memory small."""

import gc
import importlib
import os
from importlib.metadata import entry_points

# On import, aiohttp reads the system's certificates twice for its clients, which takes a tenth of the hub's start and
# 2 MiB. The clients in this package bring their own (`adapters/core/connectors.py`). The extension costs 1 MiB.
_WHILE_IMPORTING = {"SSL_CERT_FILE": os.devnull, "FROZENLIST_NO_EXTENSIONS": "1"}
LOADED_AFTER = 1.0  # seconds from serving, by which the bots' libraries are in too
_PLUG_INS = ("clawmini.features", "clawmini.services", "clawmini.drivers")


def begin() -> None:
    """Call it before any thread starts."""
    gc.disable()  # loading makes little garbage
    _import_aiohttp()


def finish() -> None:
    gc.collect()
    gc.freeze()  # what is loaded by now stays, so later collections need not walk it
    gc.enable()


def _import_aiohttp() -> None:
    """It does nothing if another package has a plug-in, which may be a client."""
    known = entry_points()
    packages = {point.dist for group in _PLUG_INS for point in known.select(group=group)}
    if len(packages) > 1:
        return
    own = {name: os.environ[name] for name in _WHILE_IMPORTING if name in os.environ}
    os.environ.update(_WHILE_IMPORTING)
    importlib.import_module("aiohttp.web")
    for name in _WHILE_IMPORTING:
        del os.environ[name]
    os.environ.update(own)
