"""Rules that allow every shell command with some beginning, such as `git commit`."""

import re
import shlex
from collections.abc import Iterable
from pathlib import PurePath

LONGEST_COMMAND = 10_000  # characters. A longer one is always asked about
LONGEST_PREFIX = 100
# Outside single quotes these make a shell chain, substitute or redirect. Inside double quotes only some of them do.
_PLAIN = re.compile(r"""(?:[^'"`$\\;&|<>(){}!#\0-\x08\n-\x1f]|'[^'\0]*'|"[^"`$\\\0]*")*""")
_SHELL_SYNTAX = re.compile(r"[`$;&|<>\n]")
_PROGRAM = re.compile(r"[\w./][\w./:+-]*", re.ASCII)
_WORD = re.compile(r"[A-Za-z][\w.:-]*", re.ASCII)
# What follows one of these is another command, or a program's text, so its beginning says nothing.
_RUNS_ANYTHING = re.compile(
    r"(ba|rba|z|da|k|mk|c|tc|fi|a|pw)?sh|busybox|env|sudo|su|doas|pkexec|runuser|xargs|parallel|find|fd|nohup|nice"
    r"|ionice|taskset|chrt|timeout|watch|setsid|stdbuf|flock|script|chroot|unshare|nsenter|bwrap|strace|gdb|ssh|tmux"
    r"|screen|at|caffeinate|osascript|[gmn]?awk|g?sed|n?vim?|sqlite3|npx|pnpx|bunx|uvx|pipx|deno|tsx"
    r"|(python|pypy|perl|ruby|php|lua|node|nodejs)[\d.]*"
    # The shell's own words. Some evaluate even a quoted argument, as in `printf -v 'a[$(id)]' x`.
    r"|eval|exec|command|builtin|source|\.|time|coproc|noglob|nocorrect|repeat|trap|alias|hash|enable|fc|set|shopt"
    r"|export|declare|typeset|local|readonly|unset|let|read|mapfile|readarray|print|printf|test|wait|compgen|jobs",
    re.IGNORECASE,  # macOS finds `BASH` too
)
_HAS_SUBCOMMANDS = frozenset(
    {"git", "npm", "pnpm", "yarn", "bun", "cargo", "go", "pip", "pip3", "uv", "poetry", "pipenv", "bundle", "conda"}
    | {"docker", "podman", "kubectl", "gh", "dotnet"}
)
_SUBCOMMAND_RUNS_ANYTHING = re.compile(
    r"git (config|rebase|bisect|submodule|difftool|mergetool|filter-branch|clone|grep)"
    r"|(docker|podman|kubectl) (run|exec|create|compose|container|debug)|gh (alias|extension)|uv tool|npm explore"
)
_NAMES_A_PROGRAM = ("run", "exec", "dlx", "x")
_OPTION_RUNS_ANYTHING = re.compile(
    r"--?(exec|toolexec|eval|upload-p\w*|receive-p\w*|pre|to-command|checkpoint-action|rsh|script-shell|call"
    r"|(use-)?compress-program)(=.*)?",
    re.DOTALL,
)


def _words(command: str) -> list[str]:
    """Nothing unless it is one plain command."""
    command = command.strip(" \t\n")
    if len(command) > LONGEST_COMMAND or not _PLAIN.fullmatch(command):
        return []
    words = shlex.split(command)
    return [] if any(map(_OPTION_RUNS_ANYTHING.fullmatch, words)) else words


def _prefix_length(words: list[str]) -> int:
    """How many of the words say what is run; 0 if the rest could make it anything."""
    if not words or not _PROGRAM.fullmatch(words[0]):
        return 0
    program = PurePath(words[0]).name.lower()
    second = words[1] if words[1:] else ""
    if program.startswith("python") and second == "-m":
        return _with_inner_command(words)
    if _RUNS_ANYTHING.fullmatch(program):
        return 0
    if program not in _HAS_SUBCOMMANDS:
        return 1
    if _SUBCOMMAND_RUNS_ANYTHING.fullmatch(f"{program} {second}") or not _WORD.fullmatch(second):
        return 0
    if second in _NAMES_A_PROGRAM:
        return _with_inner_command(words)
    runs_any_program = program in ("pnpm", "yarn", "bun") and second != "test"
    return 0 if runs_any_program and _RUNS_ANYTHING.fullmatch(second) else 2


def _with_inner_command(words: list[str]) -> int:
    """For the likes of `uv run pytest`, whose third word begins another command."""
    if words[1:3] == ["run", "test"] and PurePath(words[0]).name in ("npm", "pnpm", "yarn", "bun"):
        return 3  # a script's name, and not the shell's `test`
    inner = _prefix_length(words[2:LONGEST_PREFIX])
    return inner and 2 + inner


def prefix_of(command: str) -> str:
    """The rule to offer for a command; empty if none would be safe."""
    words = _words(command)
    prefix = " ".join(words[: _prefix_length(words)])
    return prefix if len(prefix) <= LONGEST_PREFIX else ""


def is_covered(command: str, prefixes: Iterable[str]) -> bool:
    """The owner may write a rule that is never offered, such as `bash`. It covers no quoted chain either."""
    words = _words(command)
    if not _prefix_length(words) and _SHELL_SYNTAX.search(command.strip()):
        return False
    return any(start and words[: len(start)] == start for start in map(_words, prefixes))
