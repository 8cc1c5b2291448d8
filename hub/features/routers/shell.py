"""The owner's own routers, which are shell commands."""

import json
import logging
from pathlib import Path

from hub.api import TEXT_LIMIT, Capture, Chat, ClawError, Hub, Settled, parse, parse_json, shell, time_limit
from hub.features.routers.routing import Change, Routed
from hub.features.routers.slash import BUILT_IN

log = logging.getLogger(__name__)
TIME_LIMIT = 10
OUTPUT_LIMIT = 8 * TEXT_LIMIT  # the longest message, with every character escaped


class ShellRouters:
    """A turn may be prepared several times, and a router may have effects. So its answer is kept until the outcome."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._answers: dict[str, dict[tuple[str, str, str], Change]] = {}  # by message, then by what was asked

    async def ask(self, router: str, routed: Routed) -> Change:
        answers = self._answers.setdefault(routed.message_id, {})
        asked = (router, routed.agent_id, routed.message)
        if asked not in answers:
            answers[asked] = await _run(self._hub, router, routed)
        return answers[asked]

    async def forget(self, chat: Chat, settled: Settled) -> None:
        for message in settled.messages:
            self._answers.pop(message.id, None)


async def _run(hub: Hub, router: str, routed: Routed) -> Change:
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
