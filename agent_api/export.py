"""Writes `clawmini-lite` out: for the hub's own agents, and by `clawmini export-lite` for anywhere else."""

import shlex
import sys
from argparse import ArgumentParser, Namespace
from importlib.resources import files
from pathlib import Path

from hub.api import Conflict, storing

NAME = "clawmini-lite"


def source() -> bytes:
    return files("lite").joinpath("clawmini_lite.py").read_bytes()


def install(folder: Path) -> None:
    """Use the hub's own interpreter: an agent's PATH may have no Python, and a `#!` line can't hold a space."""
    script = folder / "clawmini_lite.py"
    python = Path(sys.executable).resolve()
    _write(script, source())
    _write(folder / NAME, f'#!/bin/sh\nexec {shlex.join([str(python), "-I", "-S", str(script)])} "$@"\n'.encode())


def _write(path: Path, data: bytes) -> None:
    with storing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.is_file() or path.read_bytes() != data:  # so that the hub can start on a full disk
            path.write_bytes(data)
        path.chmod(0o755)


def command(parser: ArgumentParser) -> None:
    """Write the one-file clawmini-lite, for an agent in a container"""
    where = parser.add_mutually_exclusive_group()
    where.add_argument("path", nargs="?", metavar="PATH", help=f"a file or a folder (default: ./{NAME})")
    where.add_argument("-o", "--out", metavar="PATH", help="the same as PATH")
    where.add_argument("--stdout", action="store_true", help="print it")
    parser.set_defaults(run=_export)


def _export(args: Namespace) -> None:
    if args.stdout:
        sys.stdout.buffer.write(source())
        return
    named = args.path or args.out or "."
    target = Path(named).expanduser()
    if target.is_dir() or named.endswith("/"):
        target /= NAME
    if target.is_file() and target.stat().st_size and b"CLAW_API_URL" not in target.read_bytes():
        raise Conflict(f"{target} exists and is not a copy of {NAME}. Remove it, or name another path.")
    _write(target, source())
    print(target.absolute())
