"""`checkpoint.json`: a chat's queue as of some offset. It is a cache, which spares a start reading the log."""

import hashlib
import os
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from hub.api.values import Pending
from hub.runtime.errors import ClawError
from hub.workspace.files import read_bytes, write_bytes

_COMPARED = 4096  # bytes before the offset. An edit that changes the log's length moves them


class Checkpoint(BaseModel):
    model_config = ConfigDict(defer_build=True)

    format: Literal[2]
    offset: int
    digest: str
    pending: list[Pending]
    settled: list[str]
    keys: list[str]


def path_of(log: Path) -> Path:
    return log.with_name("checkpoint.json")


def digest(log: Path, offset: int) -> str:
    start = max(0, offset - _COMPARED)
    try:
        with log.open("rb", buffering=0) as file:
            return hashlib.sha256(os.pread(file.fileno(), offset - start, start)).hexdigest()
    except (OSError, ValueError, OverflowError):
        return ""


def read(log: Path) -> Checkpoint | None:
    """None if there is none that can be used."""
    try:
        data = read_bytes(path_of(log))
        return Checkpoint.model_validate_json(data) if data else None
    except (ClawError, ValidationError):
        return None


def write(log: Path, checkpoint: Checkpoint) -> None:
    write_bytes(path_of(log), checkpoint.model_dump_json(exclude_defaults=True).encode())
