"""Runs a chat's routers, in order, on what the owner typed."""

import contextlib
import json
import logging
from collections.abc import AsyncIterator, Iterator
from functools import partial
from pathlib import Path

from hub.engine.command_table import Command
from hub.engine.hooks import Stage
from hub.engine.hub import Hub
from hub.engine.turn import Turn
from hub.features.routers import slash
from hub.features.routers.routing import Change, Routed
from hub.processes.capture import Capture
from hub.processes.launcher import shell
from hub.runtime.errors import ClawError
from hub.runtime.sizes import TEXT_LIMIT
from hub.runtime.timing import time_limit
from hub.workspace.chats import choose
from hub.workspace.parsing import parse_json
from hub.workspace.paths import Workspace
from hub.workspace.schema import parse
from hub.workspace.settings import chat_settings, settings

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


async def _route(hub: Hub, turn: Turn) -> None:
    typed = [message for message in turn.messages if message.typed]
    if not typed:
        return
    text = as_typed = "\n".join(message.text for message in typed if message.text)
    for number, router in enumerate(_listed(hub.workspace, turn.chat.id)):
        routed = Routed(text, turn.chat.id, *turn.chosen(), turn.env, turn.messages[0].id)
        change = BUILT_IN[router](hub.workspace, routed) if router in BUILT_IN else await _ask(hub, router, routed)
        text = text if change.message is None else change.message
        await _apply(turn, change, key=f"router:{turn.messages[0].id}:{number}")
    if text != as_typed:
        for message in typed:
            message.text = text if message is typed[0] else ""
    turn.skipped = not any(message.text.strip() or message.files for message in turn.messages)


async def _apply(turn: Turn, change: Change, key: str) -> None:
    turn.agent_id = change.agent or turn.agent_id
    turn.env |= change.env
    if session := change.session:
        turn.session_id = session
        await turn.chat.supervisor.store(choose, turn.chat.workspace, turn.chat.id, turn.chosen()[0], session)
    if change.reply:
        await turn.notify(change.reply, "router", key)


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
        # Most routers print what they read, with a change. Its "sessionId" is no misspelling of "session".
        return parse(Change, {key: value for key, value in printed.items() if (key, value) not in given.items()})
    except ClawError as error:
        log.warning("Router `%s` is passed over: %s", router, error)
        return Change()
