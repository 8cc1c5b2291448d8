"""Reads JSON as people save it, and replaces files atomically."""

import errno
import fcntl
import json
import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hub.errors import ClawError, DiskFull, Invalid, StorageError

Json = dict[str, Any]
Stamp = tuple[int, int, int] | None


def stamp(path: Path | str) -> Stamp:
    """Differs once the file has changed."""
    try:
        stat = os.stat(path)
    except OSError:
        return None
    return stat.st_ino, stat.st_ctime_ns, stat.st_size


def read_bytes(path: Path) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ClawError(f"Can't read {path}: {error.strerror}.") from error


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise ClawError(f"Can't read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise Invalid(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def read_front_matter(path: Path) -> tuple[Any, str]:
    """A Markdown file's YAML fields, and its text."""
    import yaml

    text = read_text(path).lstrip()
    match = re.fullmatch(r"(?sm)---[ \t]*\n(.*?)^---[ \t]*$(.*)", text)
    if text.startswith("---") and not match:
        raise Invalid(f"{path}: the front matter has no closing --- line.")
    head, body = match.groups() if match else ("", text)
    try:
        # The added line makes YAML's line numbers the file's.
        return yaml.load("\n" + head, yaml.CSafeLoader) or {}, body.strip()
    except yaml.YAMLError as error:
        raise Invalid(f"{path}: the front matter is not valid YAML: {error}") from error


def read_json(path: Path) -> Json:
    """The object in a file; empty if there is no file."""
    data = read_bytes(path)
    return {} if data is None else parse_json(data, path)


def parse_json(data: bytes, path: Path) -> Json:
    def unique(pairs: list[tuple[str, Any]]) -> Json:
        found: Json = {}
        for key, value in pairs:
            if key in found and found[key] != value:
                raise Invalid(f'{path}: "{key}" is given twice, with different values. Keep one.')
            found[key] = value
        return found

    try:
        value = json.loads(data, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise Invalid(f"{path}, line {error.lineno}: {_cause(error)}.") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Invalid(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error
    if not isinstance(value, dict):
        raise Invalid(f"{path}, line 1: the file must hold one JSON object, in {{ }}.")
    return value


def _cause(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not error.doc.strip():
        return "the file is empty; write {} for no settings"
    if rest.startswith(("//", "/*", "#")):
        return "JSON allows no comment; remove it"
    if re.match(r",\s*[]}]", before[-1:] + rest) or re.match(r",\s*[]}]", rest):
        return "JSON allows no trailing comma; remove it"
    if rest.startswith(("'", "“", "”", "‘", "’")):
        return 'JSON needs straight double quotes (")'
    if rest[:1].isspace() and not rest[:1].isascii():
        return f"JSON allows no special space (U+{ord(rest[0]):04X}); type an ordinary one"
    return f"not valid JSON at column {error.colno} ({error.msg})"


@contextmanager
def storing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        kind = DiskFull if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else StorageError
        raise kind(f"Can't write {path}: {error.strerror}.") from error


def sync(path: Path) -> None:
    """Make a file's content, or a folder's list of names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    """Create a folder and its parents so that they survive a power cut."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync(folder.parent)


def write_bytes(path: Path, data: bytes) -> None:
    """Replace a file, atomically and durably, with mode 600. This waits for the disk: keep it off the event loop."""
    target = path.resolve() if path.is_symlink() else path  # a link into someone's dotfiles stays a link
    with storing(path):
        make_folder(target.parent)
        descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=".", suffix=".tmp")
        try:
            with open(descriptor, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(descriptor)
            os.replace(draft, target)
        except OSError:
            os.unlink(draft)
            raise
        sync(target.parent)


def remove_drafts(home: Path) -> None:
    """What a crash in `write_bytes` left. A recent one may still be in use."""
    for folder in ("", "state/", "state/*/", "adapters/*/", "chats/*/"):
        for draft in home.glob(f"{folder}.*.tmp"):
            with suppress(OSError):
                if time.time() - draft.stat().st_mtime > 60:
                    draft.unlink()


def write_json(path: Path, value: Json) -> None:
    write_bytes(path, json.dumps(value, indent=2, ensure_ascii=False).encode(errors="replace") + b"\n")


@contextmanager
def editing(path: Path) -> Iterator[Json]:
    """Change a JSON file in place, keeping unknown keys, one editor at a time. Keep it off the event loop."""
    with storing(path):
        make_folder(path.parent)
        lock = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        value = read_json(path)
        before = json.dumps(value)
        yield value
        if json.dumps(value) != before:
            write_json(path, value)
    finally:
        os.close(lock)


def patched(old: Json, changes: Json) -> Json:
    """A JSON merge patch: objects merge, and null removes."""
    new = dict(old)
    for key, value in changes.items():
        if value is None:
            new.pop(key, None)
        else:
            new[key] = patched(old.get(key) or {}, value) if isinstance(value, dict) else value
    return new


def patch_json(path: Path, changes: Json) -> None:
    """`editing`, for a change that does not depend on what the file holds."""
    with editing(path) as file:
        new = patched(file, changes)
        file.clear()
        file.update(new)
