"""Rules that allow every shell command with some beginning, such as `git commit`."""

import re
import shlex
from collections.abc import Iterable
from pathlib import PurePath

# Outside single quotes these make a shell chain, substitute or redirect. Inside double quotes only some of them do.
_PLAIN = re.compile(r"""(?:[^'"`$\\;&|<>(){}!#\n\r]|'[^']*'|"[^"`$\\]*")*""")
_WORD = re.compile(r"[A-Za-z][\w.:-]*")
# What follows one of these is another command, or a program's text, so its beginning says nothing.
_RUNS_ANYTHING = re.compile(
    r"(ba|z|da|k|c|tc|fi|a)?sh|busybox|env|sudo|su|doas|xargs|find|eval|exec|command|builtin|source|\.|nohup|nice|time"
    r"|timeout|watch|setsid|stdbuf|ssh|g?awk|sed|perl|ruby|php|lua|node|deno|npx|bunx|uvx|python[\d.]*"
)
_HAS_SUBCOMMANDS = frozenset(
    {"git", "npm", "pnpm", "yarn", "bun", "cargo", "go", "pip", "uv", "poetry", "docker", "kubectl", "gh", "dotnet"}
)


def _words(command: str) -> list[str]:
    """Nothing unless it is one plain command."""
    return shlex.split(command) if _PLAIN.fullmatch(command.strip()) else []


def prefix_of(command: str) -> str:
    """The rule to offer for a command; empty if none would be safe."""
    words = _words(command)
    if not words or "=" in words[0]:
        return ""
    program = PurePath(words[0]).name
    if program.startswith("python") and words[1:2] == ["-m"] and words[2:] and _WORD.fullmatch(words[2]):
        return shlex.join(words[:3])
    if _RUNS_ANYTHING.fullmatch(program):
        return ""
    if program not in _HAS_SUBCOMMANDS:
        return shlex.join(words[:1])
    length = 3 if words[1:2] in (["run"], ["exec"], ["dlx"]) else 2
    is_named = len(words) >= length and all(map(_WORD.fullmatch, words[1:length]))
    return shlex.join(words[:length]) if is_named else ""


def is_covered(command: str, prefixes: Iterable[str]) -> bool:
    words = _words(command)
    return any(start and words[: len(start)] == start for start in map(_words, prefixes))
