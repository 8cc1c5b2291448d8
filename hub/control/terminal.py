"""Shows a turn in a terminal: progress, notices, and the buttons that the owner can press."""

import os
import re
import select
import socket
import sys
from argparse import ArgumentTypeError
from collections.abc import Sequence
from typing import Any, NamedTuple, TextIO

from hub.control import client
from hub.workspace.paths import Workspace, locate


def variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ArgumentTypeError("write each variable as NAME=VALUE")
    return name, value


def invocation(workspace: Workspace) -> str:
    """What to type, here, to run a command on this workspace."""
    import shlex
    import shutil

    program = "clawmini" if shutil.which("clawmini") else os.path.abspath(sys.argv[0])
    return shlex.join(
        [program] if locate(None).root == workspace.root else [program, "--workspace", str(workspace.root)]
    )


def write(text: str, to: TextIO) -> None:
    """A terminal gets no escape sequence from an agent; a pipe gets the text as it is."""
    if to.isatty():
        text = re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", "", text)
    print(text, end="" if text.endswith("\n") else "\n", file=to, flush=True)


def say(text: str) -> None:
    write(text, sys.stderr)


class View(NamedTuple):
    """A notice or a result, as the hub has put it into words."""

    text: str = ""
    earlier: Sequence[str] = ()  # what the agent said before it
    buttons: Sequence[tuple[str, str]] = ()  # each label and command
    footer: str = ""
    asks: bool = False
    outcome: str = ""
    is_answer: bool = False


class Terminal:
    """Sends messages to one chat and shows what comes of them."""

    def __init__(self, workspace: Workspace, chat_id: str | None) -> None:
        self._workspace, self._chat_id = workspace, chat_id
        self._live, self._interactive = sys.stderr.isatty(), sys.stdin.isatty() and sys.stderr.isatty()
        self._asking = False
        self.buttons: dict[str, str] = {}  # the number to type -> the command
        self.typed_ahead: list[str] = []
        self.stored = False

    def send(self, text: str, **options: Any) -> View:
        """Its outcome, if it is waited for."""
        body = {"text": text, "chat": self._chat_id, "wait": True, "progress": self._live} | options
        result = View()
        self.stored = self._asking = False
        try:
            for update in client.stream(self._workspace, "send", body, self._listen if self._interactive else None):
                self.stored = True
                self._status_line(update.get("progress"))
                if "notice" in update:
                    notice = View(**update["view"])
                    self._asking = notice.asks
                    self.show(notice, sys.stderr)
                elif "result" in update:
                    result = View(**update["view"])
        finally:
            self._status_line(None)
        return result

    def show(self, view: View, to: TextIO) -> None:
        """Only its own text goes to `to`."""
        for passage in view.earlier:
            say(passage)
        if view.text:
            write(view.text, to)
        if view.footer:
            say(view.footer)
        if view.buttons:
            self.buttons = {str(number): command for number, (_, command) in enumerate(view.buttons, 1)}
            for number, (label, command) in enumerate(view.buttons, 1):
                say(f"  {number}. {label}  ({command})")
            if self._asking and self._interactive:
                say("Type a number and press Enter.")

    def _status_line(self, progress: dict[str, Any] | None) -> None:
        if self._live and not self._asking:
            doing = progress and f"{progress['seconds']} s  {progress['tool']}  {progress['text']}"
            plain = "".join(filter(str.isprintable, " ".join((doing or "").split())))
            width = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
            # With wrapping off, wide characters can't spill into a second line.
            print(f"\r\x1b[K\x1b[?7l{plain[:width]}\x1b[?7h", end="", file=sys.stderr, flush=True)

    def _listen(self, connection: socket.socket) -> None:
        """Until the hub says more, take button presses and commands from the keyboard."""
        while self._interactive and connection not in select.select([connection, sys.stdin], [], [])[0]:
            line = sys.stdin.readline()
            self._interactive = bool(line)
            text = self.buttons.get(line.strip(), line.strip())
            if text in self.buttons.values() or text in ("/stop", "/approve", "/deny"):
                self._asking = False
                answer = client.call(self._workspace, "send", {"text": text, "chat": self._chat_id, "wait": True})
                self.show(View(**answer["view"]), sys.stderr)
            elif text:
                self.typed_ahead.append(text)
