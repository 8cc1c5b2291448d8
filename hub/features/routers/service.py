"""Runs a chat's routers, in order, on what the owner typed."""

import contextlib
import json
import logging
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from hub.api import (
    TEXT_LIMIT,
    Button,
    Capture,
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
    parse,
    parse_json,
    settings,
    shell,
    time_limit,
)
from hub.api.commands import BUILT_IN as HUBS_OWN
from hub.features.routers import slash
from hub.features.routers.routing import Change, Routed

log = logging.getLogger(__name__)
TIME_LIMIT = 10
OUTPUT_LIMIT = 8 * TEXT_LIMIT  # the longest message, with every character escaped
BUILT_IN = {"@clawmini/slash-new": slash.new_session, "@clawmini/slash-command": slash.expand}
MENUS = {"@clawmini/slash-new": slash.new_session_menu, "@clawmini/slash-command": slash.expand_menu}


@contextlib.asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    with (
        hub.hooks.prepare.using(partial(_route, hub), order=Stage.ROUTE),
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


async def _route(hub: Hub, chat: Chat, draft: Draft) -> Draft:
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
        change = BUILT_IN[router](hub.workspace, routed) if router in BUILT_IN else await _ask(hub, router, routed)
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


async def _ask(hub: Hub, router: str, routed: Routed) -> Change:
    """A shell router's change; none if it fails."""
    given = {"chatId": routed.chat_id, "agentId": routed.agent_id, "sessionId": routed.session_id, "env": routed.env}
    try:
        if router.startswith("@clawmini/"):
            raise ClawError(f"there is no such router; the built-in ones are {' and '.join(BUILT_IN)}")
        async with time_limit(TIME_LIMIT, f"it took more than {TIME_LIMIT} s"):
            stdin = json.dumps({"message": routed.message} | given, ensure_ascii=False).encode()
            ran = await hub.launcher.run(
                shell(router), hub.workspace.root, stdin=stdin, stdout=Capture(limit=OUTPUT_LIMIT)
            )
        if ran.exit_code:
            raise ClawError(f"exit code {ran.exit_code}: {ran.stderr.tail.strip()}")
        printed = parse_json(bytes(ran.stdout.head).strip() or b"{}", Path("its output"))
        # Most routers print what they read, with a change. Its "sessionId" is no misspelling of "session", and the
        # empty message that came with a file is no refusal.
        if "chatId" in printed:
            given["message"] = routed.message
        change = parse(Change, {key: value for key, value in printed.items() if (key, value) not in given.items()})
    except ClawError as error:
        log.warning("Router `%s` is passed over: %s", router, error)
        return Change()
    if change.message == routed.message == "" and not change.reply:
        return change.model_copy(update={"reply": "A router answered with a blank message, so no agent got the file."})
    return change
