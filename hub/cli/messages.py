"""Sending messages, and reading a chat."""

import json
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from hub.chatlog.records import Record, shown
from hub.control import client
from hub.control.terminal import Terminal, say, write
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
    send.add_argument("-s", "--session", help="saved in the chat")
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
    session = Terminal(find(args.workspace), args.chat)
    options = {"agent": args.agent, "session": args.session, "files": list(map(os.path.abspath, args.file))}
    try:
        result = session.send(_text(args.text), wait=not args.no_wait, **options)
    except (client.HubGone, KeyboardInterrupt):
        if session.stored:
            say("The message is stored. `clawmini messages tail` shows what becomes of it.")
        raise
    return 0 if args.no_wait or _conclude(session, result) else 1


def _conclude(session: Terminal, result: Record) -> bool:
    answered = result["outcome"] == "answered"
    session.show(result, sys.stdout if answered and result["content"].strip() else sys.stderr)
    if result["outcome"] == "stopped":
        say("The turn was stopped.")
    return bool(answered)


def _tail(args: Namespace) -> None:
    from hub.chatlog import reader
    from hub.workspace import chats

    workspace = find(args.workspace)
    chat_id = chats.named(workspace, args.chat)
    path = workspace.chat_log(chat_id)
    end = reader.size(path)
    for stored in reader.tail(path, args.lines, end):
        _print(stored.record, args.json)
    for update in client.stream(workspace, "follow", {"chat": chat_id, "offset": end}) if args.follow else ():
        _print(update["record"], args.json)


def _print(record: Record, as_json: bool) -> None:
    if as_json:
        return print(json.dumps(record), flush=True)
    who = record.get("source") or ("agent" if "stdout" in record else record.get("role"))
    text = shown(record) or record.get("content") or f"({record.get('outcome', 'empty')})"
    return write(f"[{who}] {text}", sys.stdout)


def chat(parser: ArgumentParser) -> None:
    """Talk to a chat in this terminal. Ctrl-C stops a turn, and Ctrl-D leaves."""
    parser.add_argument("-c", "--chat")
    parser.set_defaults(run=_chat)


def _chat(args: Namespace) -> None:
    import readline  # noqa: F401 - gives `input` editing and history

    session = Terminal(find(args.workspace), args.chat)
    while True:
        try:
            line = session.typed_ahead.pop(0) if session.typed_ahead else input("> " if sys.stdin.isatty() else "")
        except EOFError:
            return
        text, session.buttons = session.buttons.get(line.strip(), line), {}
        try:
            if text.strip():
                _conclude(session, session.send(text))
        except KeyboardInterrupt:
            _conclude(session, session.send("/stop"))
        except ClawError as error:
            say(str(error))
