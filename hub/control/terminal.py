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
from hub.runtime.errors import ClawError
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
    opens_chat: str = ""


class Terminal:
    """Sends messages to one chat and shows what comes of them."""

    def __init__(self, workspace: Workspace, chat_id: str | None, converses: bool = False) -> None:
        """One that `converses` sends what is typed during a turn at once, and follows a switch to another chat."""
        self._workspace = workspace
        self.chat_id = chat_id
        self._converses = converses
        self._shows_progress = sys.stderr.isatty()
        self._interactive = sys.stdin.isatty() and sys.stderr.isatty()
        self._seen: set[str] = set()  # one record can come to several messages
        self._asking = False
        self.buttons: dict[str, str] = {}  # the number to type -> the command
        self.unanswered: list[dict[str, Any]] = []  # where the messages are that have not been waited for
        self.stored = False

    def send(self, text: str, **options: Any) -> View:
        """Its outcome, if it is waited for."""
        self.stored = False
        return self._wait("send", self._body(text) | options)

    def watch(self) -> View:
        """The outcome of the oldest unanswered message. It is empty if that has been shown with another's."""
        return self._wait("watch", self.unanswered.pop(0))

    def _body(self, text: str) -> dict[str, Any]:
        return {"text": text, "chat": self.chat_id, "wait": True, "live": self._converses}

    def _wait(self, call: str, body: dict[str, Any]) -> View:
        result = View()
        self._asking = False
        listen = self._listen if self._interactive else None
        try:
            for update in client.stream(self._workspace, call, body | {"progress": self._shows_progress}, listen):
                self.stored = True
                self._status_line(update.get("progress"))
                result = self._take_in(update) or result
        finally:
            self._status_line(None)
        return result

    def _take_in(self, update: dict[str, Any]) -> View | None:
        """Shows a notice, and returns a result."""
        if update.get("watch"):
            self.unanswered.append(update["watch"])
        record = update.get("notice") or update.get("result")
        if not record or record["id"] in self._seen:
            return None
        self._seen.add(record["id"])
        view = View(**update["view"])
        if view.opens_chat and self._converses:
            self.chat_id = view.opens_chat
        if "result" in update:
            return view
        self._asking = view.asks
        self.show(view, sys.stderr)
        return None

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
        if self._shows_progress and not self._asking:
            doing = progress and f"{progress['seconds']} s  {progress['tool']}  {progress['text']}"
            plain = "".join(filter(str.isprintable, " ".join((doing or "").split())))
            width = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
            # With wrapping off, wide characters can't spill into a second line.
            print(f"\r\x1b[K\x1b[?7l{plain[:width]}\x1b[?7h", end="", file=sys.stderr, flush=True)

    def _listen(self, connection: socket.socket) -> None:
        """Until the hub says more, take button presses, commands and further messages from the keyboard."""
        while self._interactive and connection not in select.select([connection, sys.stdin], [], [])[0]:
            line = sys.stdin.readline()
            self._interactive = bool(line)
            text = self.buttons.get(line.strip(), line.strip())
            is_answer = text in self.buttons.values() or text in ("/stop", "/approve", "/deny")
            if text and (is_answer or self._converses):
                self._interject(text)

    def _interject(self, text: str) -> None:
        self._asking = False
        try:
            for update in client.stream(self._workspace, "send", self._body(text) | {"wait": "command"}):
                if result := self._take_in(update):
                    self.show(result, sys.stderr)
        except ClawError as error:  # the turn that is being shown goes on
            say(str(error))
