"""What snapshots leave out, besides what the `.gitignore` files inside the folder name."""

from pathlib import Path

from hub.git.checkout import locate, small_text

_HUBS_OWN = (".clawmini", ".clawmini-draft", ".worktrees/", "clawmini-files/")
_REBUILDABLE = ("node_modules/", ".venv/", "__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/")


def patterns(folder: Path, personal_file: Path) -> str:
    """The store's `info/exclude`. It has what the owner ignores from outside the folder, which may be secrets."""
    lines = [*_REBUILDABLE, *small_text(personal_file).splitlines()]
    if found := locate(folder):
        lines += _seen_from(folder, found.top, found.common / "info/exclude")
        for parent in reversed(folder.parents):
            if parent.is_relative_to(found.top):
                lines += _seen_from(folder, parent, parent / ".gitignore")
    return "\n".join([*lines, *_HUBS_OWN, ""])


def _seen_from(folder: Path, origin: Path, file: Path) -> list[str]:
    """The file's patterns, which start at `origin`, as they read from a folder at or below that."""
    lines = small_text(file).splitlines()
    if folder == origin:
        return lines
    rebased = (_rebased(line, folder.relative_to(origin).parts) for line in lines)
    return [line for line in rebased if line]


def _rebased(line: str, steps: tuple[str, ...]) -> str:
    """Empty if it matches nothing below these steps, or hides the folder as a whole."""
    pattern = line.removeprefix("!")
    sign = line.removesuffix(pattern)
    if pattern.strip() == "*" or line.startswith("#"):
        return ""
    if "/" not in pattern.rstrip("/ "):
        return line
    rest = pattern.lstrip("/")
    for step in steps:
        first, _, later = rest.partition("/")
        if first == "**":
            break
        if not (first and later and Path(step).match(first)):
            return ""
        rest = later
    return f"{sign}/{rest}"
