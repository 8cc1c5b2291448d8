"""Runs a chat's routers, in order, on what the owner typed."""

import contextlib
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from functools import partial

from hub.api import (
    Button,
    Chat,
    ClawError,
    Command,
    Draft,
    Hub,
    Notice,
    Stage,
    Workspace,
    chat_settings,
    chats,
    current_session,
    settings,
)
from hub.api.commands import BUILT_IN as HUBS_OWN
from hub.features.routers import slash
from hub.features.routers.routing import Change, Routed
from hub.features.routers.shell import ShellRouters
from hub.features.routers.slash import BUILT_IN, MENUS


@contextlib.asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    shell_routers = ShellRouters(hub)
    with (
        hub.hooks.prepare.using(partial(_route, hub, shell_routers), order=Stage.ROUTE),
        hub.hooks.settled.using(shell_routers.forget),
        hub.commands.per_chat.using(partial(_menu, hub.workspace)),
        hub.commands.owners.using(partial(slash.is_owners, hub.workspace)),
    ):
        yield


def _listed(workspace: Workspace, chat_id: str) -> list[str]:
    own = chat_settings(workspace, chat_id).routers
    return settings(workspace).routers if own is None else own


def _menu(workspace: Workspace, chat_id: str) -> Iterator[Command]:
    with contextlib.suppress(ClawError):  # the next turn reports a broken file
        for name in _listed(workspace, chat_id):
            if name in MENUS:
                yield from MENUS[name](workspace)


async def _route(hub: Hub, shell_routers: ShellRouters, chat: Chat, draft: Draft) -> Draft:
    typed = [message for message in draft.messages if message.typed]
    if not typed:
        return draft
    as_typed = "\n".join(message.text for message in typed if message.text)
    text = as_typed
    held_back = False
    first_id = draft.messages[0].id
    for number, router in enumerate(_listed(hub.workspace, chat.id)):
        session_id = draft.session_id or current_session(hub.workspace, chat.id, draft.agent_id)
        routed = Routed(text, chat.id, draft.agent_id, session_id, dict(draft.env), first_id)
        if router in BUILT_IN:
            change = BUILT_IN[router](hub.workspace, routed)
        else:
            change = await shell_routers.ask(router, routed)
        if change.message is not None:
            text = change.message
            # `/new` leaves no text either, but a file that came with it is still meant for the agent.
            held_back = not text.strip() and (held_back or router not in BUILT_IN)
        draft = await _changed(hub, chat, draft, change, key=f"router:{first_id}:{number}")
    if text != as_typed:
        texts = {message.id: "" for message in typed} | {typed[0].id: text}
        messages = (replace(message, text=texts.get(message.id, message.text)) for message in draft.messages)
        draft = replace(draft, messages=tuple(messages))
    is_empty = not any(message.text.strip() or message.files for message in draft.messages)
    return replace(draft, skipped=held_back or is_empty)


async def _changed(hub: Hub, chat: Chat, draft: Draft, change: Change, key: str) -> Draft:
    draft = replace(draft, agent_id=change.agent or draft.agent_id, env={**draft.env, **change.env})
    buttons = _way_back(hub, chat, draft) if change.session else ()
    if change.session:
        draft = replace(draft, session_id=change.session)
        await hub.supervisor.store(chats.choose, hub.workspace, chat.id, draft.agent_id, change.session)
    if change.reply:
        await chat.notify_or_wait(draft.about(Notice(change.reply, source="router", key=key, buttons=buttons)))
    return draft


def _way_back(hub: Hub, chat: Chat, draft: Draft) -> tuple[Button, ...]:
    """To the session that the chat is about to leave, if anything was said in it."""
    session_id = draft.session_id or current_session(hub.workspace, chat.id, draft.agent_id)
    can_return = hub.commands.immediate(f"{HUBS_OWN}sessions")
    if not (can_return and hub.workspace.session(draft.agent_id, session_id).exists()):
        return ()
    return (Button("Back to the last one", f"/sessions {draft.agent_id} {session_id}"),)
