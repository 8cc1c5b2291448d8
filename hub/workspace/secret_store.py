"""Moves secrets to `secrets.json`, which git ignores, and leaves a reference where each one stood.

The value is stored before its file changes, so a crash in between loses nothing, and the move can be repeated.
All of this waits for the disk.
"""

import contextlib
import copy
import json
import os
import re
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hub.runtime.errors import ClawError
from hub.workspace.files import Json, editing, read_bytes, read_front_matter, storing, sync, write_bytes
from hub.workspace.gitignore import ignore_secrets
from hub.workspace.parsing import parse_front_matter, parse_json
from hub.workspace.paths import Workspace
from hub.workspace.references import REFERENCE, stored_secrets
from hub.workspace.secret_values import secret_places


def shared_files(workspace: Workspace) -> list[Path]:
    """The settings that git takes."""
    agents = [*workspace.agents.glob("*/settings.json"), *workspace.agents.glob("*.md")]
    return [workspace.settings, *sorted(agents), *sorted(workspace.templates.glob("*/settings.json"))]


def setting_of(entry: str) -> str:
    """The variable that an entry of `secrets.json` was made for: KEY in `coder.KEY.3f9a01`."""
    return entry.partition(".")[2].rpartition(".")[0] or entry


def without_secrets(workspace: Workspace, file: Path, settings: Json) -> Json:
    """Store the secrets of settings that are meant for this file. Returns the settings with references."""
    settings = copy.deepcopy(settings)
    for holder, name in secret_places(settings):
        holder[name] = _store(workspace, file, str(name), str(holder[name]))
    return settings


def _store(workspace: Workspace, file: Path, name: str, value: str) -> str:
    owner = file.stem if file.suffix == ".md" else file.parent.name
    stem = ".".join(re.sub(r"[^\w-]", "", part) for part in (owner, name))
    ignore_secrets(workspace)
    stored_secrets(workspace.secrets)  # a broken file is reported, and left as it is
    with editing(workspace.secrets) as entries:
        same = (entry for entry in entries if entry.startswith(f"{stem}.") and entries[entry] == value)
        # The random end keeps a reference that came with a clone from meeting another value of the same name.
        entry = next(same, f"{stem}.{secrets.token_hex(3)}")
        entries[entry] = value
    return f"${{secret:{entry}}}"


@contextlib.contextmanager
def dropping_unused(workspace: Workspace) -> Iterator[None]:
    """Delete the secrets whose last reference the block removes.

    One whose reference was removed by hand stays, since an undo in the editor or a `git checkout` may bring it back.
    """
    before = _entries_in_use(workspace)
    yield
    unused = before - _entries_in_use(workspace)
    if unused:
        with editing(workspace.secrets) as entries:
            for entry in unused:
                entries.pop(entry, None)


def _entries_in_use(workspace: Workspace) -> set[str]:
    used: set[str] = set()
    for file in shared_files(workspace):
        with contextlib.suppress(ClawError):  # a broken agent stops only itself
            text = (read_bytes(file) or b"").decode(errors="replace")
            used.update(found["name"] for found in REFERENCE.finditer(text) if found["kind"] == "secret")
    return used


def secrets_in(file: Path) -> list[str]:
    """The names of the secrets that a file holds. One that can't be read is reported by whatever uses it."""
    try:
        data = read_bytes(file) or b"{}"
        if file.suffix != ".md":
            settings = parse_json(data, file)
        elif b"env" in data:  # which spares most starts the import of YAML
            settings = read_front_matter(file)[0]
        else:
            return []
    except ClawError:
        return []
    return [str(name) for _, name in secret_places(settings)] if isinstance(settings, dict) else []


def move_secrets(workspace: Workspace, file: Path) -> None:
    """If someone saves the file meanwhile, their version stays."""
    old = read_bytes(file)
    if old is None or not secrets_in(file):
        return
    if file.suffix == ".md":
        _replace(file, old, _markdown_without_secrets(workspace, file, old.decode(errors="replace")))
        return
    settings = without_secrets(workspace, file, parse_json(old, file))
    with editing(file):  # for its lock
        _replace(file, old, json.dumps(settings, indent=2, ensure_ascii=False) + "\n")


def _replace(file: Path, old: bytes, new: str) -> None:
    """An editor takes no lock, so the file is compared at the last moment."""
    target = file.resolve()
    draft = target.with_name(f".{target.name}.tmp")
    write_bytes(draft, new.encode(errors="replace"))
    with storing(file):
        if read_bytes(target) == old:
            os.replace(draft, target)
            sync(target.parent)
        else:
            draft.unlink()


def _markdown_without_secrets(workspace: Workspace, file: Path, text: str) -> str:
    """Only the values change, so comments and layout stay."""
    import yaml

    def fields(markdown: str) -> Any:
        return parse_front_matter(markdown.removeprefix("\ufeff").replace("\r\n", "\n"), file)[0]

    expected = without_secrets(workspace, file, fields(text))
    start = text.index("---")
    document = next(yaml.compose_all(text[start:], yaml.SafeLoader))
    for node, reference in sorted(_changed(document, expected), key=lambda change: -change[0].start_mark.index):
        written = text[start + node.start_mark.index : start + node.end_mark.index].rstrip()
        begin = start + node.start_mark.index
        text = text[:begin] + json.dumps(reference) + text[begin + len(written) :]
    with contextlib.suppress(ClawError):
        if fields(text) == expected:
            return text
    raise ClawError(f"{file} holds a secret that can't be moved out of git's reach. Write it as NAME: value.")


def _changed(node: Any, wanted: Any) -> Iterator[tuple[Any, str]]:
    """The YAML nodes that are to become references."""
    if node.id == "mapping" and isinstance(wanted, dict):
        for key, value in node.value:
            yield from _changed(value, wanted.get(str(key.value)))
    elif node.id == "sequence" and isinstance(wanted, list):
        for item, wanted_item in zip(node.value, wanted, strict=False):
            yield from _changed(item, wanted_item)
    elif isinstance(wanted, str) and wanted != node.value and REFERENCE.fullmatch(wanted):
        yield node, wanted
