"""Answers Codex when it asks whether it may run a command or apply a patch, or has a question for the user."""

import asyncio
import contextlib
import json
import shlex
from collections.abc import Awaitable, Callable

from hub.drivers.codex.thread import denies_home, is_unrestricted
from hub.drivers.contract import Asker, Decision, Permission, Question, Setup
from hub.drivers.jsonrpc import METHOD_NOT_FOUND, RpcError, message
from hub.drivers.translation import marked, question, refusal
from hub.sandbox.protected import is_ordinary_edit, is_within, real
from hub.workspace.files import Json

_Permit = Callable[[Permission], Awaitable[Decision]]


def script(command: str) -> str:
    """The command as the model wrote it, without the shell that Codex puts around it."""
    try:
        match shlex.split(command):
            case ["/bin/bash" | "/usr/bin/bash" | "/bin/zsh" | "/usr/bin/zsh" | "/bin/sh", "-lc" | "-c", inner]:
                return inner
    except ValueError:
        pass
    return command


def paths(changes: list[Json]) -> list[str]:
    return [path for change in changes for path in (change["path"], change["kind"].get("move_path")) if path]


async def result_for(
    setup: Setup,
    asker: Asker,
    method: str,
    params: Json,
    changes: list[Json],
    send_steer: Callable[..., Awaitable[object]],
) -> Json:
    """`changes` are those of the patch that the request is about, if it is about one."""

    async def permit(permission: Permission) -> Decision:
        decision = await asker.permit(permission)
        if not decision and decision.reason:  # the reply has no room for it
            await send_steer(**_steer_params(params, refusal(decision.reason)))
        return decision

    match method:
        case "item/commandExecution/requestApproval":
            return _decision(await permit(_command(setup, params)))
        case "item/fileChange/requestApproval":
            return _decision(await _may_patch(setup, permit, changes))
        case "item/tool/requestUserInput":
            choices = {asked["id"]: await asker.ask(question(asked)) for asked in params["questions"]}
            return {"answers": {key: {"answers": [choice]} for key, choice in choices.items() if choice}}
        case "item/permissions/requestApproval":
            detail = _plain(params["permissions"])
            granted = await permit(Permission("Permissions", detail, detail))
            return {"permissions": params["permissions"] if granted else {}, "scope": "turn"}
        case "mcpServer/elicitation/request":
            return await _elicit(permit, params)
    raise RpcError(METHOD_NOT_FOUND, "Not supported.")


async def answer_questions(asker: Asker, notice: Json) -> Json:
    """The newer models ask without waiting, and take the answer as a message in the running turn."""
    lines = []
    for asked in notice["item"]["questions"]:
        choice = await asker.ask(Question(asked["title"], tuple(asked["options"] or ())))
        lines.append(f"{asked['title']}\n{choice or '(Not answered. Ask again in your final message.)'}")
    return message(id="steer", method="turn/steer", params=_steer_params(notice, "\n\n".join(lines)))


def _steer_params(about: Json, text: str) -> Json:
    return {"threadId": about["threadId"], "expectedTurnId": about.get("turnId"), "input": text_input(text)}


def text_input(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]


def _decision(allowed: object) -> Json:
    return {"decision": "accept" if allowed else "decline"}


def _plain(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _command(setup: Setup, params: Json) -> Permission:
    cwd = params.get("cwd")
    extra = params.get("additionalPermissions") or {}
    writable = (extra.get("fileSystem") or {}).get("write")
    host = (params.get("networkApprovalContext") or {}).get("host")
    notes = []
    if cwd and cwd != str(real(setup.agent.directory)):
        notes.append(f"(in {cwd})")
    if (extra.get("network") or {}).get("enabled"):
        notes.append("(with the network)")
    if writable:
        notes.append(f"(may write to {', '.join(writable)})")
    if host:
        notes.append(f"(connects to {host})")
    detail = "\n".join([script(params.get("command") or params.get("reason") or ""), *notes])
    is_plain = params.get("command") and not (notes or extra)
    return Permission("Shell", detail, detail, command=detail if is_plain else "")


async def _may_patch(setup: Setup, permit: _Permit, changes: list[Json]) -> bool:
    targets = [setup.agent.directory / path for path in paths(changes)]
    if not (targets and is_unrestricted(setup)):
        return False
    if any(is_within(real(path), real(setup.workspace.home)) for path in targets):
        return False
    if not await asyncio.to_thread(all, (is_ordinary_edit(setup.workspace, setup.agent, path) for path in targets)):
        request = Permission("Edit", "\n\n".join(map(_shown, changes)), "\n".join(paths(changes)))
        if not await permit(request):
            return False
    if denies_home(setup):  # Codex then lets the patch write in each file's folder, but not create that folder
        for path in targets:
            with contextlib.suppress(OSError):  # the patch fails, and says why
                path.parent.mkdir(parents=True, exist_ok=True)
    return True


def _shown(change: Json) -> str:
    kind = change["kind"]["type"]
    sign = {"add": "+", "delete": "-"}.get(kind)
    return f"{kind} {' -> '.join(paths([change]))}\n{marked(sign, change['diff']) if sign else change['diff']}"


async def _elicit(permit: _Permit, params: Json) -> Json:
    """This is how Codex asks about another MCP server's tool. A form with fields can't be filled in from a chat."""
    meta = params.get("_meta") or {}
    if meta.get("codex_approval_kind") == "mcp_tool_call":
        detail = f"{params['message']}\n{_plain(meta.get('tool_params', {}))}"
        if await permit(Permission(params["serverName"], detail, detail)):
            return {"action": "accept", "content": {}}
    return {"action": "decline", "content": None}
