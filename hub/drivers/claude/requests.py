"""Answers Claude Code when it asks whether it may use a tool, or has a question for the user."""

import asyncio
import json
from urllib.parse import urlsplit

from hub.drivers.claude.command import EDITORS
from hub.drivers.contract import Asker, Permission, Setup
from hub.drivers.lite import is_lite_command
from hub.drivers.warm import marked, question
from hub.sandbox.protected import is_ordinary_edit
from hub.workspace.files import Json

_SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "description")


def subject(arguments: Json) -> str:
    """What a tool call is about."""
    return next((str(arguments[key]) for key in _SUBJECTS if key in arguments), "")


async def respond(setup: Setup, asker: Asker, message: Json) -> Json:
    request = message["request"]
    if request["subtype"] == "can_use_tool":
        decision = await _decide(setup, asker, request["tool_name"], request["input"])
        outcome = {"subtype": "success", "response": decision}
    else:
        outcome = {"subtype": "error", "error": "This client does not support that request."}
    return {"type": "control_response", "response": {"request_id": message["request_id"], **outcome}}


async def _decide(setup: Setup, asker: Asker, tool: str, arguments: Json) -> Json:
    if tool == "AskUserQuestion":
        return await _answer(asker, arguments)
    ordinary = tool in EDITORS and await asyncio.to_thread(
        is_ordinary_edit, setup.workspace, setup.agent, subject(arguments)
    )
    lite = tool == "Bash" and is_lite_command(arguments["command"])
    if ordinary or lite or await asker.permit(_permission(tool, arguments)):
        return {"behavior": "allow", "updatedInput": arguments}
    return {"behavior": "deny", "message": "The user did not allow this."}


async def _answer(asker: Asker, arguments: Json) -> Json:
    answers = {}
    for asked in arguments["questions"]:
        choice = await asker.ask(question(asked))
        if choice is None:
            return {"behavior": "deny", "message": "The user did not answer."}
        answers[asked["question"]] = choice
    return {"behavior": "allow", "updatedInput": arguments | {"answers": answers}}


def _permission(tool: str, arguments: Json) -> Permission:
    about = subject(arguments)
    if tool == "Bash":
        escape = "\n\n(outside Claude Code's sandbox)" if arguments.get("dangerouslyDisableSandbox") else ""
        return Permission(tool, about + escape, about + escape)
    if tool == "Write":
        return Permission(tool, f"{about}\n{marked('+', arguments['content'])}", about)
    if tool == "Edit":
        where = f"{about} (every occurrence)" if arguments.get("replace_all") else about
        change = f"{marked('-', arguments['old_string'])}\n{marked('+', arguments['new_string'])}"
        return Permission(tool, f"{where}\n{change}", about)
    detail = json.dumps(arguments, indent=2, ensure_ascii=False)
    if tool == "WebFetch":
        return Permission(tool, detail, urlsplit(about).netloc)
    return Permission(tool, detail, {"WebSearch": "", "Read": about}.get(tool, detail))
