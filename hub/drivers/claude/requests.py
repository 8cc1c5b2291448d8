"""Answers Claude Code when it asks whether it may use a tool, or has a question for the user."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from hub.drivers.claude.command import EDITORS, confines_all
from hub.drivers.claude.planning import REFUSAL, PlanMode
from hub.drivers.contract import Asker, Permission, Setup
from hub.drivers.lite import is_lite_command
from hub.drivers.translation import marked, question, refusal
from hub.sandbox.protected import is_ordinary_edit
from hub.workspace.files import Json

_SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "description")


def subject(arguments: Json) -> str:
    """What a tool call is about."""
    return next((str(arguments[key]) for key in _SUBJECTS if key in arguments), "")


def success(request_id: str, response: Json) -> Json:
    outcome = {"request_id": request_id, "subtype": "success", "response": response}
    return {"type": "control_response", "response": outcome}


class Responder:
    def __init__(self, setup: Setup, asker: Asker, plan_mode: PlanMode, call: Callable[[str], Awaitable[Json]]) -> None:
        self._setup = setup
        self._asker = asker
        self._plan_mode = plan_mode
        self._call = call

    async def respond(self, message: Json) -> Json:
        request = message["request"]
        if request["subtype"] == "can_use_tool":
            return success(message["request_id"], await self._decide(request["tool_name"], request["input"]))
        outcome = {"subtype": "error", "error": "This client does not support that request."}
        return {"type": "control_response", "response": {"request_id": message["request_id"], **outcome}}

    async def _decide(self, tool: str, arguments: Json) -> Json:
        if tool == "AskUserQuestion":
            return await _answer(self._asker, arguments)
        if tool == "ExitPlanMode":
            return await self._plan_mode.review(self._asker, arguments)
        if self._plan_mode.forbids(tool, arguments):  # in case the hook did not run
            return {"behavior": "deny", "message": REFUSAL}
        if tool == "Bash" and is_lite_command(arguments["command"]):
            leave = {"dangerouslyDisableSandbox": True} if self._setup.agent.settings.approvals == "auto" else {}
            return {"behavior": "allow", "updatedInput": arguments | leave}
        if not await self._needs_no_approval(tool, arguments):
            decision = await self._asker.permit(_permission(tool, arguments))
            if not decision:
                return {"behavior": "deny", "message": refusal(decision.reason)}
        return {"behavior": "allow", "updatedInput": arguments}

    async def _needs_no_approval(self, tool: str, arguments: Json) -> bool:
        setup = self._setup
        if tool == "EnterPlanMode" or self._plan_mode.is_plan_edit(tool, arguments):
            return True
        if tool in EDITORS:
            return await asyncio.to_thread(is_ordinary_edit, setup.workspace, setup.agent, subject(arguments))
        if tool != "Bash" or setup.agent.settings.approvals != "auto" or arguments.get("dangerouslyDisableSandbox"):
            return False
        # Even in its sandbox, it asks about a command that it can't analyse, such as one with a variable.
        return confines_all((await self._call("get_settings")).get("effective", {}))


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
        return Permission(tool, about + escape, about + escape, command="" if escape else about)
    if tool == "SandboxNetworkAccess":
        return Permission("Network", f"Connect to {arguments['host']}", arguments["host"])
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
