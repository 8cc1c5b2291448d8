"""Each of set-up's questions is answered by its flag, else by its default under --yes, else on the terminal."""

import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.prompt import Confirm, Prompt
from rich.text import Text

from hub.control.terminal import say
from hub.runtime.errors import ClawError

T = TypeVar("T")


class Questions:
    def __init__(self, flags: Namespace) -> None:
        self.flags = flags
        self._console = Console(stderr=True, soft_wrap=True)

    def text(self, flag: str, question: str, default: str, check: Callable[[str], T], choices: Sequence[str] = ()) -> T:
        """`check` converts the answer, or raises ClawError. On the terminal the question is then asked again."""
        given = getattr(self.flags, flag)
        if given is not None:
            return check(given)
        if self.flags.yes:
            return check(default)
        prompt = Prompt(Text(question), console=self._console, choices=list(choices) or None, case_sensitive=False)
        while True:
            answer = self._ask(flag, lambda: prompt(default=default))
            try:
                return check(answer.strip() or default)
            except ClawError as error:
                say(str(error))

    def confirm(self, flag: str, question: str, default: bool) -> bool:
        given = getattr(self.flags, flag)
        if given is not None:
            return bool(given)
        if self.flags.yes:
            return default
        return self._ask(flag, lambda: _Confirm(Text(question), console=self._console)(default=default))

    def _ask(self, flag: str, read: Callable[[], T]) -> T:
        if not sys.stdin.isatty():
            option = flag.replace("_", "-")
            raise ClawError(f"There is no terminal to ask on. Give --{option}, or --yes to take the defaults.")
        try:
            return read()
        except EOFError:
            raise KeyboardInterrupt from None


class _Confirm(Confirm):
    def process_response(self, value: str) -> bool:
        return super().process_response({"yes": "y", "no": "n"}.get(value.strip().lower(), value))
