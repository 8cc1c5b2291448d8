"""Parses JSON and front matter as people save them. An error names the file, the line and the cause."""

import json
import re
from pathlib import Path
from typing import Any

from hub.runtime.errors import Invalid


def parse_json(data: bytes, path: Path) -> dict[str, Any]:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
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
    before = error.doc[: error.pos].rstrip()
    rest = error.doc[error.pos :]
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


def parse_front_matter(text: str, path: Path) -> tuple[Any, str]:
    """A Markdown file's YAML fields, and its text."""
    import yaml

    text = text.lstrip()
    match = re.fullmatch(r"(?sm)---[ \t]*\n(.*?)^---[ \t]*$(.*)", text)
    if text.startswith("---") and not match:
        raise Invalid(f"{path}: the front matter has no closing --- line.")
    head, body = match.groups() if match else ("", text)
    try:
        # The added line makes YAML's line numbers the file's.
        return yaml.load("\n" + head, yaml.CSafeLoader) or {}, body.strip()
    except yaml.YAMLError as error:
        raise Invalid(f"{path}: the front matter is not valid YAML: {error}") from error
