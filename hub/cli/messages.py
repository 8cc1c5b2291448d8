"""Sending messages, and reading a chat."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from hub.control import client
from hub.control.terminal import Terminal, View, say
from hub.runtime.errors import ClawError, OverLimit
from hub.runtime.sizes import TEXT_LIMIT, TOO_LONG
from hub.workspace.paths import find


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError("give a whole number, 0 or more")
    return int(text)


def messages(parser: ArgumentParser) -> None:
    """Send a message, or show a chat's latest."""
    actions = parser.add_subparsers(required=True)
    send = actions.add_parser("send", help="send a message and print the answer; exits 1 if the turn failed")
    send.add_argument("text", help="- reads it from standard input")
    send.add_argument("-s", "--session", help="a name, or the CLI's own id for one; saved in the chat")
    send.add_argument("-a", "--agent", help="saved in the chat")
    send.add_argument("-f", "--file", action="append", default=[], help="attach a file; repeatable")
    send.add_argument("--no-wait", action="store_true", help="return once the message is stored")
    send.set_defaults(run=_send)
    tail = actions.add_parser("tail", help="show the latest records")
    tail.add_argument("-n", "--lines", type=_count, default=20)
    tail.add_argument("-f", "--follow", action="store_true")
    tail.add_argument("--json", action="store_true", help="a record a line")
    tail.set_defaults(run=_tail)
    for action in (send, tail):
        action.add_argument("-c", "--chat")


def _text(argument: str) -> str:
    data = sys.stdin.buffer.read(TEXT_LIMIT + 1) if argument == "-" else os.fsencode(argument)
    if len(data) > TEXT_LIMIT:
        raise OverLimit(TOO_LONG)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ClawError("The message is not UTF-8 text. Attach it with --file.") from None


def _send(args: Namespace) -> int:
    terminal = Terminal(find(args.workspace), args.chat)
    options = {"agent": args.agent, "session": args.session, "files": list(map(os.path.abspath, args.file))}
    try:
        result = terminal.send(_text(args.text), wait=not args.no_wait, **options)
    except (client.HubGone, KeyboardInterrupt):
        if terminal.stored:
            say("The message is stored. `clawmini messages tail` shows what becomes of it.")
        raise
    is_answered = args.no_wait or _conclude(terminal, result)
    if result.opens_chat:
        say(f"Write to that chat with `-c {result.opens_chat}`.")
    return 0 if is_answered else 1


def _conclude(terminal: Terminal, result: View) -> bool:
    terminal.show(result, sys.stdout if result.is_answer else sys.stderr)
    if result.outcome == "stopped":
        say("The turn was stopped.")
    return result.outcome == "answered"


def _tail(args: Namespace) -> None:
    from hub.cli.tail import tail

    tail(find(args.workspace), args.chat, args.lines, args.follow, args.json)


def chat(parser: ArgumentParser) -> None:
    """Talk to a chat in this terminal. Ctrl-C stops a turn, and Ctrl-D leaves."""
    parser.add_argument("-c", "--chat")
    parser.set_defaults(run=_chat)


def _chat(args: Namespace) -> None:
    import readline  # noqa: F401 - gives `input` editing and history

    terminal = Terminal(find(args.workspace), args.chat, converses=True)
    while True:
        prompt = "> " if terminal.chat_id == args.chat else f"{terminal.chat_id}> "
        try:
            line = input(prompt if sys.stdin.isatty() else "")
        except EOFError:
            return
        text = terminal.buttons.get(line.strip(), line)
        terminal.buttons = {}
        try:
            if text.strip():
                _conclude(terminal, terminal.send(text))
            while terminal.unanswered:
                _conclude(terminal, terminal.watch())
        except KeyboardInterrupt:
            terminal.unanswered.clear()
            _conclude(terminal, terminal.send("/stop"))
        except ClawError as error:
            say(str(error))
