"""Asks the owner about the public hosts that a sandbox wants to reach, and remembers the answers."""

import asyncio
import ipaddress
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from hub.api import Chat, Choice, Draft, Hub, Message, Model, Plan, Request, RequestKind, editing, fenced, load, resolve
from hub.features.permissions.turns import acting_turn

KEY = "allowedHosts"
ANY_HOST = "*"
WEB_PORTS = (80, 443)
GATHERING_SECONDS = 0.25
MOST_IN_A_REQUEST = 10
_NAME = re.compile(r"([a-z0-9_-]+\.){0,20}[a-z][a-z0-9_-]*")

ONCE = Choice("This once", "once", "Allowed for this turn.")
IN_CHAT = Choice("Always in this chat", "chat", "Always allowed in this chat.")
EVERYWHERE = Choice("Always everywhere", "everywhere", "Always allowed, in every chat.")
ANY = Choice("Any host in this chat", "any", "Any public host is allowed in this chat.")
DENY = Choice("No", "deny", "Refused.")


class _Settings(Model):
    allowed_hosts: list[str] = []


def allowed_in(settings_file: Path) -> list[str]:
    return load(_Settings, settings_file).allowed_hosts


def plain_host(host: str) -> str:
    """The name as it is looked up, in lower-case ASCII, so that a look-alike is punycode. Empty if it is no host."""
    try:
        name = host.encode("idna").decode().lower().removesuffix(".")
        if _NAME.fullmatch(name):
            return name
        address = ipaddress.ip_address(name.removeprefix("[").removesuffix("]"))
    except ValueError:
        return ""
    if "%" in name:  # a zone can be any text
        return ""
    return f"[{address}]" if address.version == 6 else str(address)


@dataclass
class _TurnHosts:
    answers: dict[str, asyncio.Future[bool]] = field(default_factory=dict)
    unasked: list[str] = field(default_factory=list)


class Hosts:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._turns: dict[str, _TurnHosts] = {}  # by chat
        self._asking: dict[str, asyncio.Lock] = {}  # by root chat: one answer may make the next request needless

    @asynccontextmanager
    async def around_run(self, chat: Chat, plan: Plan) -> AsyncIterator[None]:
        self._turns[chat.id] = _TurnHosts()
        try:
            yield
        finally:
            del self._turns[chat.id]

    def adjust(self, chat: Chat, draft: Draft) -> Draft:
        """A sub-agent also has the hosts that the owner named for the root chat."""
        root = self._hub.root_of(chat)
        if root is chat or not root.settings.hosts:
            return draft
        own = resolve(chat.workspace, draft.agent_id).settings.hosts
        limits = draft.limits and draft.limits.with_hosts(root.settings.hosts)
        return replace(draft, overrides=draft.overrides | {"hosts": [*own, *root.settings.hosts]}, limits=limits)

    async def may_connect(self, plan: Plan, host: str, port: int) -> bool:
        name = plain_host(host)
        chat = self._hub.chats.get(plan.chat_id)
        if not name or not chat:
            return False
        if port not in WEB_PORTS:
            name = f"{name}:{port}"
        root = self._hub.root_of(chat)
        if self._is_remembered(root, name):
            return True
        turn = self._turns.get(chat.id)
        if not turn or not acting_turn(chat, plan):
            return False
        answer = turn.answers.get(name) or self._turns.get(root.id, turn).answers.get(name)
        if not answer:
            answer = asyncio.get_running_loop().create_future()
            turn.answers[name] = answer
            turn.unasked.append(name)
            if len(turn.unasked) % MOST_IN_A_REQUEST == 1:
                self._hub.supervisor.spawn(self._answer_next(chat, plan, turn))
        return await asyncio.shield(answer)  # a program that gives up will try again, so the request stays

    def _is_remembered(self, root: Chat, name: str) -> bool:
        workspace = self._hub.workspace
        allowed = {*allowed_in(workspace.chat_settings(root.id)), *allowed_in(workspace.settings)}
        return name in allowed or ANY_HOST in allowed

    async def _answer_next(self, chat: Chat, plan: Plan, turn: _TurnHosts) -> None:
        root = self._hub.root_of(chat)
        await asyncio.sleep(GATHERING_SECONDS)
        async with self._asking.setdefault(root.id, asyncio.Lock()):
            names = turn.unasked[:MOST_IN_A_REQUEST]
            del turn.unasked[:MOST_IN_A_REQUEST]
            refused = names
            try:
                refused = [name for name in names if not self._is_remembered(root, name)]
                if refused and self._turns.get(chat.id) is turn and await self._ask(chat, plan, refused):
                    refused = []
            finally:
                for name in names:
                    turn.answers[name].set_result(name not in refused)

    async def _ask(self, chat: Chat, plan: Plan, names: Sequence[str]) -> bool:
        turn = acting_turn(chat, plan)
        if not turn:
            return False
        listed = fenced("\n".join(names))
        choices = (ONCE, IN_CHAT, EVERYWHERE, ANY, DENY)
        answer = await turn.ask(Request(RequestKind.APPROVAL, f"asks to connect to:\n{listed}", choices, "is a no"))
        if not answer:
            return False
        if not answer.choices or DENY in answer.choices:
            await self._pass_on(chat, names, answer.text)
            return False
        workspace = self._hub.workspace
        chat_file = workspace.chat_settings(self._hub.root_of(chat).id)
        if IN_CHAT in answer.choices:
            await self._hub.supervisor.store(_remember, chat_file, names)
        elif EVERYWHERE in answer.choices:
            await self._hub.supervisor.store(_remember, workspace.settings, names)
        elif ANY in answer.choices:
            await self._hub.supervisor.store(_remember, chat_file, [ANY_HOST])
        return True

    async def _pass_on(self, chat: Chat, names: Sequence[str], words: str) -> None:
        """The owner's reason joins the turn as a message, since few programs show the text of a proxy's refusal."""
        root = self._hub.root_of(chat)
        if words.lower().strip(".! ") not in ("", "n", "no"):
            text = f"I refused the connection to {', '.join(names)}: {words}"
            await root.submit(Message(text, live=True, reply_to=root.turn.reply_to if root.turn else ""))


def _remember(settings_file: Path, names: Sequence[str]) -> None:
    with editing(settings_file) as file:
        file[KEY] = list(dict.fromkeys([*(file.get(KEY) or ()), *names]))
