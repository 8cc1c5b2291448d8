"""The steps of pairing that are the same on every platform. Questions are asked between event loops, never in one."""

import asyncio
import getpass
import io
import sys
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

import segno

from adapters.core.config import PLACEHOLDER, AdapterConfig, config_path, raw_config
from adapters.core.errors import Misconfigured, PlatformError
from adapters.core.messages import DM, Outgoing
from adapters.core.platform import Platform
from adapters.markdown import Piece
from hub.api import (
    ClawError,
    Invalid,
    Workspace,
    check_id,
    editing,
    parse,
    protect,
    read_json,
    redact,
    timestamp,
    write_json,
)

C = TypeVar("C", bound=AdapterConfig)
T = TypeVar("T")

WAIT_SECONDS = 600  # for someone to pick up their phone
WELCOME = "Paired! What you write here goes to your agent, as soon as clawmini runs. Nobody else is heard. Try /help."


class Pairing(Generic[C]):
    """Nothing is written before `save`, so a pairing that fails or is abandoned changes nothing."""

    config: C

    def __init__(self, workspace: Workspace, name: str, model: type[C], chat: str | None) -> None:
        self._workspace = workspace
        self._name = name
        self._model = model
        self._path = config_path(workspace, name)
        self._saved = read_json(self._path)
        self._settings = raw_config(workspace, name, model)
        self.old_token, self.old_owner = (_real(self._settings, key) for key in ("botToken", "authorizedUserId"))
        self._token_in_environment = self.old_token != _real(self._saved, "botToken")
        # Whatever is wrong with the files is said before anyone goes to fetch a token.
        self._usual_chat = parse(model, self._settings | {"botToken": ""}, self._path).chat_id
        self._chat = check_id("chat", chat) if chat else self._free_chat()

    @property
    def settings(self) -> dict[str, Any]:
        """What the login is tried with. A platform may add to it first."""
        return self._settings

    @property
    def token_in_environment(self) -> bool:
        return self._token_in_environment

    def log_in(self, token: str | None, where: str, login: Callable[[C], Coroutine[Any, Any, T]]) -> T:
        """Get a token that `login` accepts. `where` says where to find one."""
        if self._token_in_environment and token is not None and token.strip() != self.old_token:
            raise ClawError(f"CLAWMINI_{self._name.upper()}_BOT_TOKEN holds another token, which would win. Unset it.")
        if token is not None or self._token_in_environment or not sys.stdin.isatty():
            return self._try(self.old_token if token is None else token, login)
        say(where)
        keep = "; Enter keeps the saved one" if self.old_token else ""
        while True:
            token = ask(f"Bot token (it stays hidden{keep}): ", getpass.getpass) or self.old_token
            try:
                return self._try(token, login)
            except Invalid as refusal:
                say(f"{refusal}" if token else "Paste the token, or press Ctrl-C to leave.")

    def _try(self, token: str, login: Callable[[C], Coroutine[Any, Any, T]]) -> T:
        if not (token := token.strip().strip("\"'").removeprefix("Bot ")):
            raise Invalid(f"There is no token. Give --token, or set CLAWMINI_{self._name.upper()}_BOT_TOKEN.")
        protect(token)
        self.config = parse(self._model, self._settings | {"botToken": token})
        return run(login(self.config))

    def save(self, owner: str) -> str:
        """Returns the chat that the DM maps to."""
        self.config = self.config.model_copy(update={"authorized_user_id": owner})
        agent = read_json(self._workspace.chat_settings(self._usual_chat)).get("defaultAgent")
        if agent and not self._workspace.chat(self._chat).exists():  # or a second bot would only echo
            with editing(self._workspace.chat_settings(self._chat)) as settings:
                settings["defaultAgent"] = agent
        state = self._path.with_name("state.json")
        if not (self.old_owner or state.exists()):  # an answer to the welcome is not history, however late `up` comes
            write_json(state, {"since": timestamp()})
        with editing(self._path) as saved:
            if not self._token_in_environment:
                saved["botToken"] = self.config.bot_token.get_secret_value()
            saved |= {"authorizedUserId": owner, "chatId": self._chat}
        return self._chat

    def _free_chat(self) -> str:
        """Two bots in one chat would both get every job's output, so a second one gets its own."""
        if self.old_owner:
            return self._usual_chat
        others = [read_json(path) for path in self._workspace.adapters.glob("*/config.json") if path != self._path]
        taken = {other.get("chatId") or "default" for other in others if _real(other, "authorizedUserId")}
        return self._name if self._usual_chat in taken else self._usual_chat


def _real(settings: dict[str, Any], key: str) -> str:
    value = str(settings.get(key) or "").strip()
    return "" if value.startswith(PLACEHOLDER) else value


def check_owner(user_id: str) -> str:
    if not (user_id.isascii() and user_id.isdigit()):
        raise ClawError(f'--owner takes a numeric user id, not "{user_id}". Leave it out, and pairing finds yours.')
    return user_id


def welcome(platform: Platform) -> None:
    """Show that the bot can reach its owner. If it can't yet, the pairing still stands."""

    async def send() -> None:
        text = WELCOME.replace("/", platform.limits.command_prefix)
        async with platform.connect():
            await platform.send(DM, Outgoing(Piece(text, text)))

    try:
        run(send())
    except ClawError as fault:
        say(f"The welcome message could not be sent. {fault}")
    else:
        say("The bot has sent you a welcome message.")


def run(step: Coroutine[Any, Any, T]) -> T:
    try:
        return asyncio.run(step)
    except PlatformError as fault:
        raise (Invalid if isinstance(fault, Misconfigured) else ClawError)(redact(str(fault))) from None


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _typed(prompt: str) -> str:
    print(prompt, end="", file=sys.stderr, flush=True)
    return input()


def ask(prompt: str, read: Callable[[str], str] = _typed) -> str:
    try:
        return read(prompt).strip()
    except EOFError:
        raise ClawError("Pairing was cancelled. Nothing has changed.") from None


def show_link(instruction: str, link: str) -> None:
    say(f"\n{instruction}\n\n  {link}\n")
    if sys.stderr.isatty() and sys.stderr.encoding.lower() == "utf-8":
        # The code is drawn in light blocks, so the colours are set: a light theme would turn it into its negative.
        drawn = io.StringIO()
        segno.make_qr(link, error="L").terminal(drawn, border=2, compact=True)
        say("\n".join(f"  \x1b[97;40m{line}\x1b[0m" for line in drawn.getvalue().splitlines()))
