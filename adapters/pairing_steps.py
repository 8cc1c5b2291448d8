"""The steps of pairing that are the same on every platform. Questions are asked between event loops, never in one."""

import asyncio
import getpass
import io
import sys
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

import segno
from pydantic.alias_generators import to_snake

from adapters.core.config import PLACEHOLDER, AdapterConfig, config_path, raw_config
from adapters.core.errors import Misconfigured, PlatformError
from adapters.core.messages import DM, Outgoing
from adapters.core.platform import Platform
from adapters.markdown import Piece
from hub.api import (
    ClawError,
    Invalid,
    Workspace,
    at_most,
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
        self._new_tokens: dict[str, str] = {}
        self.settings = raw_config(workspace, name, model)  # what the login is tried with. A platform may add to it
        self.old_token = _real(self.settings, "botToken")
        self.old_owner = _real(self.settings, "authorizedUserId")
        self.token_in_environment = self.old_token != _real(self._saved, "botToken")
        # Whatever is wrong with the files is said before anyone goes to fetch a token.
        self._usual_chat = parse(model, self.settings | {"botToken": ""}, self._path).chat_id
        self._chat = check_id("chat", chat) if chat else self._free_chat()

    def log_in(
        self,
        token: str | None,
        where: str,
        login: Callable[[C], Coroutine[Any, Any, T]],
        key: str = "botToken",
        called: str = "Bot token",
    ) -> T:
        """Get a token that `login` accepts, for that key of the settings. `where` says where to find one."""
        variable = f"CLAWMINI_{self._name}_{to_snake(key)}".upper()
        known = _real(self.settings, key)
        is_in_environment = known != _real(self._saved, key)

        def attempt(pasted: str) -> T:
            candidate = pasted.strip().strip("\"'").removeprefix("Bot ")
            if not candidate:
                raise Invalid(f"There is no {called.lower()}. Give --token, or set {variable}.")
            protect(candidate)
            self.config = parse(self._model, self.settings | self._new_tokens | {key: candidate})
            result = run(login(self.config))
            if not is_in_environment:
                self._new_tokens[key] = candidate
            return result

        if is_in_environment and token is not None and token.strip() != known:
            raise ClawError(f"{variable} holds another token, which would win. Unset it.")
        if token is not None or is_in_environment or not sys.stdin.isatty():
            return attempt(known if token is None else token)
        say(where)
        keep = "; Enter keeps the saved one" if known else ""
        while True:
            token = ask(f"{called} (it stays hidden{keep}): ", getpass.getpass) or known
            try:
                return attempt(token)
            except Invalid as refusal:
                say(str(refusal) if token else "Paste the token, or press Ctrl-C to leave.")

    def owner_by_code(self, is_same_bot: bool, wait_for_code: Callable[[], Coroutine[Any, Any, str]]) -> str:
        """A bot that has an owner keeps them, since to wait for a code would take their messages from the hub."""
        if self.old_owner and is_same_bot:
            say(f'Its owner stays {self.old_owner}. To choose another, remove "authorizedUserId" from config.json.')
            return self.old_owner

        async def wait() -> str:
            async with at_most(WAIT_SECONDS):
                return await wait_for_code()
            minutes = WAIT_SECONDS // 60
            raise ClawError(f"Nobody sent the code within {minutes} minutes. Run `clawmini pair {self._name}` again.")

        return run(wait())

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
            saved |= self._new_tokens | {"authorizedUserId": owner, "chatId": self._chat}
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
