"""Finds the command that was asked for, and loads only that."""

import argparse
import importlib
import os
import sys
from collections.abc import Callable

from hub import __version__
from hub.runtime.errors import ClawError

Define = Callable[[argparse.ArgumentParser], None]
BUILT_IN = {
    **dict.fromkeys(("init", "serve", "up", "down", "restart", "status", "logs"), "hub.cli.lifecycle"),
    "messages": "hub.cli.messages",
    "chat": "hub.cli.messages",
    "chats": "hub.cli.chats",
    "agents": "hub.cli.agents",
}


def _commands(wanted: str) -> dict[str, Define]:
    """The one command, if there is such a one. Otherwise all, for the help or the error."""
    if wanted == "--version":
        return {}
    if wanted in BUILT_IN:
        return {wanted: getattr(importlib.import_module(BUILT_IN[wanted]), wanted)}
    from importlib.metadata import entry_points

    plugins = entry_points(group="clawmini.commands")
    if wanted in plugins.names:
        return {wanted: plugins[wanted].load()}
    found = {name: _commands(name)[name] for name in BUILT_IN}
    for point in sorted(plugins):
        try:
            found[point.name] = point.load()
        except ImportError as error:
            print(f"clawmini: the command {point.name} can't be loaded: {error}", file=sys.stderr)
    return found


def _take_workspace(argv: list[str]) -> tuple[str | None, list[str]]:
    """`--workspace` may stand before or after the command."""
    named = None
    rest = []
    words = iter(argv)
    for word in words:
        if word == "--":
            rest += [word, *words]
        elif word.startswith("--workspace="):
            named = word.partition("=")[2]
        elif word == "--workspace":
            named = next(words, None)
            if named is None:
                rest.append(word)  # argparse says what is missing
        else:
            rest.append(word)
    return named, rest


def _parse(argv: list[str]) -> argparse.Namespace:
    named, rest = _take_workspace(argv)
    parser = argparse.ArgumentParser(prog="clawmini", description="DM a bot, and an agent on this machine answers.")
    parser.add_argument("--version", action="version", version=f"clawmini {__version__}")
    parser.add_argument("--workspace", metavar="DIR", help="default: $CLAWMINI_WORKSPACE, else the nearest one upward")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, define in _commands(rest[0] if rest else "").items():
        summary = (define.__doc__ or "").partition("\n")[0]
        define(commands.add_parser(name, help=summary, description=summary))
    return parser.parse_args(rest, argparse.Namespace(workspace=named))


def main() -> int:
    try:
        args = _parse(sys.argv[1:])
        code = args.run(args) or 0
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # as in `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ClawError, OSError) as error:
        print(f"clawmini: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
