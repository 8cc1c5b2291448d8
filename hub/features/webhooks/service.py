"""Serves the webhooks while there are any, and gives `/hooks`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from aiohttp import web
from pydantic import Field

from hub.api import (
    Button,
    ClawError,
    Command,
    ControlCall,
    Health,
    Hub,
    Invocation,
    Json,
    Model,
    Reply,
    Workspace,
    chats,
    editing,
    fenced,
    load,
    paragraphs,
    quoted,
)
from hub.api.http import HANDLING, SHUTDOWN_SECONDS, listen, reachable
from hub.features.webhooks import store
from hub.features.webhooks.listing import LISTING

USAGE = "`/hooks add NAME` makes one that notifies you, and `/hooks add NAME INSTRUCTION` one that wakes the agent."


class _Address(Model):
    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(0, ge=0, le=65535)  # 0: a free one is chosen, and saved
    public_url: str = ""


class _Settings(Model):
    webhooks: _Address = Field(default_factory=_Address)


class Webhooks:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._workspace = hub.workspace
        self._listener = AsyncExitStack()
        self._listening_on: tuple[str, int] | None = None
        self._changing = asyncio.Lock()

    @property
    def _address(self) -> _Address:
        return load(_Settings, self._workspace.settings).webhooks

    async def serve(self, even_if_none: bool = False) -> None:
        """Listen where the settings say, or not at all if there is no webhook."""
        async with self._changing:
            address = self._address
            wanted = (address.host, address.port) if even_if_none or store.all_hooks(self._workspace) else None
            if wanted == self._listening_on:
                return
            await self.close()
            if not wanted:
                return
            from hub.features.webhooks.receiver import Receiver

            server = web.Server(Receiver(self._hub).handle, auto_decompress=False, **HANDLING)
            runner = web.ServerRunner(server, shutdown_timeout=SHUTDOWN_SECONDS)
            listening = listen(runner, *wanted, "Webhooks", 'Change "webhooks" in the settings.')
            _, port = await self._listener.enter_async_context(listening)
            self._listening_on = address.host, port
            if not address.port:
                await asyncio.to_thread(_save_port, self._workspace, port)

    async def keep_serving(self, health: Health) -> None:
        while True:
            await self.serve()
            health.ok()
            await asyncio.sleep(2)  # the settings are edited by hand

    async def close(self) -> None:
        self._listening_on = None
        await self._listener.aclose()

    async def add(self, name: str, chat_id: str, instruction: str, signing_secret: str = "") -> str:
        """Returns its address."""
        await self.serve(even_if_none=True)
        token = await asyncio.to_thread(store.add, self._workspace, name, chat_id, instruction, signing_secret)
        await self.serve()
        address = self._address
        host = reachable(address.host)
        base = address.public_url.rstrip("/") or f"http://{f'[{host}]' if ':' in host else host}:{address.port}"
        return f"{base}/hooks/{name}/{token}"

    async def delete(self, name: str) -> None:
        await asyncio.to_thread(store.delete, self._workspace, name)
        await self.serve()

    def listed(self) -> list[Json]:
        return [
            {"name": name, "chatId": hook.chat, "instruction": hook.instruction, "signed": bool(hook.signing_secret)}
            for name, hook in store.all_hooks(self._workspace).items()
        ]

    async def forget_chat(self, chat_id: str) -> None:
        for name, hook in store.all_hooks(self._workspace).items():
            if hook.chat == chat_id:
                await self.delete(name)

    async def call(self, body: Json) -> AsyncIterator[Json]:
        match body["action"]:
            case "add":
                chat_id = chats.named(self._workspace, body.get("chat"))
                yield {"url": await self.add(body["name"], chat_id, body["instruction"], body["secret"])}
            case "delete":
                await self.delete(body["name"])
            case "list":
                yield {"hooks": self.listed()}

    async def command(self, call: Invocation) -> Reply | str:
        match call.args.split(maxsplit=2):
            case [] | ["list"]:
                own = [hook for hook in self.listed() if hook["chatId"] == call.chat.id]
                lines = [f"- `{hook['name']}`: {_effect(hook['instruction'])}" for hook in own]
                buttons = [Button(f"Delete {hook['name'][:30]}", f"/hooks delete {hook['name']}") for hook in own]
                return Reply(paragraphs("\n".join(lines) or "This chat has no webhooks.", USAGE), buttons)
            case ["add", name, *instruction]:
                url = await self.add(name, call.chat.id, "".join(instruction))
                return f"POST to this address. Whoever has it can write here, and it is shown only now.\n{fenced(url)}"
            case ["delete", name]:
                await self.delete(name)
                return f"Deleted the webhook `{name}`."
        raise ClawError(f"{USAGE} `/hooks delete NAME` ends one.")


def _effect(instruction: str) -> str:
    return f"wakes the agent with {quoted(instruction)}" if instruction else "notifies you"


def _save_port(workspace: Workspace, port: int) -> None:
    with editing(workspace.settings) as file:
        file["webhooks"] = (file.get("webhooks") or {}) | {"port": port}


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    webhooks = Webhooks(hub)
    command = Command("hooks", "List, add and delete webhooks", webhooks.command, group="Assistant")
    async with AsyncExitStack() as stack:
        stack.push_async_callback(webhooks.close)
        stack.enter_context(hub.commands.using(command))
        stack.enter_context(hub.hooks.calls.using(ControlCall("hooks", webhooks.call)))
        stack.enter_context(hub.hooks.deleted.using(webhooks.forget_chat))
        stack.enter_context(hub.hooks.listings.using(LISTING, order=4))
        await stack.enter_async_context(hub.supervisor.keep("webhooks", webhooks.keep_serving, quiet=True))
        yield
