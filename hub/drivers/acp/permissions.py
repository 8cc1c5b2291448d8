"""Answers an agent's request to use a tool: by where its paths lead if that settles it, else by asking the owner."""

import asyncio
import difflib
import fnmatch
import json
import os

from acp.schema import FileEditToolCallContent, ToolCallUpdate

from hub.drivers.acp.profile import Profile
from hub.drivers.confinement import shows_clawmini
from hub.drivers.contract import Asker, Decision, Permission, Setup
from hub.drivers.lite import is_lite_command
from hub.sandbox.protected import is_ordinary_edit, is_within, real
from hub.workspace.files import Json

_CHANGES, _LOOKS = ("edit", "delete", "move"), ("read", "search")


async def decide(setup: Setup, profile: Profile, call: ToolCallUpdate, asker: Asker) -> Decision:
    verdict = await asyncio.to_thread(_judge, setup, profile, call)  # it looks at the disk, and may diff a large file
    return Decision(verdict) if isinstance(verdict, bool) else await asker.permit(verdict)


def label(call: ToolCallUpdate) -> str:
    return {"execute": "Shell", "other": "Tool"}.get(kind := call.kind or "other", kind.title())


def command_of(call: ToolCallUpdate) -> str:
    command = _input(call).get("command") or call.title or ""
    return command if isinstance(command, str) else json.dumps(command, ensure_ascii=False)


def _judge(setup: Setup, profile: Profile, call: ToolCallUpdate) -> bool | Permission:
    if not setup.tools:
        return False
    full = setup.agent.settings.access == "full"
    if call.kind == "execute":
        command = command_of(call)
        if is_lite_command(command):
            return True
        context = "".join(f"\n{text}" for text in texts(call) if text not in command)
        folder = _input(call).get("workdir") or _input(call).get("cwd")
        where = f"\n[in {folder}]" if folder and folder != str(setup.agent.directory) else ""
        return full and Permission(label(call), command + where + context, command + where, "" if where else command)
    if call.kind in _CHANGES + _LOOKS:
        return _judge_files(setup, profile, call)
    if profile.is_lite_tool(call.name or call.title or "", call.field_meta or {}):
        return True
    return full and Permission(call.name or label(call), _describe(call), call.title or call.tool_call_id)


def _judge_files(setup: Setup, profile: Profile, call: ToolCallUpdate) -> bool | Permission:
    directory, home = real(setup.agent.directory), real(setup.workspace.home)
    named = _paths(call) or (["."] if call.kind == "search" else [])
    paths = [real(directory / os.path.expanduser(path.replace("\0", ""))) for path in named]
    if not directory.is_relative_to(home) and any(is_within(path, home) for path in paths):
        return False
    scope = "\n".join(map(str, paths)) or call.tool_call_id
    if call.kind in _CHANGES:
        if setup.agent.settings.access != "full":
            return False
        ordinary = bool(named) and all(is_ordinary_edit(setup.workspace, setup.agent, path) for path in named)
        return ordinary or Permission(label(call), _describe(call), scope)
    if call.name == "grep" and shows_clawmini(setup, *paths):
        return False
    own = [os.path.expanduser(pattern) for pattern in profile.own_files]
    near = [path.is_relative_to(directory) or any(fnmatch.fnmatch(str(path), one) for one in own) for path in paths]
    return (bool(near) and all(near)) or Permission(label(call), _describe(call), scope)


def _input(call: ToolCallUpdate) -> Json:
    return call.raw_input if isinstance(call.raw_input, dict) else {}


def _diffs(call: ToolCallUpdate) -> list[FileEditToolCallContent]:
    return [item for item in call.content or [] if isinstance(item, FileEditToolCallContent)]


def texts(call: ToolCallUpdate) -> list[str]:
    return [item.content.text for item in call.content or [] if item.type == "content" and item.content.type == "text"]


def _paths(call: ToolCallUpdate) -> list[str]:
    given = [_input(call).get(key) for key in ("path", "filePath", "file_path")]
    found = [*(place.path for place in call.locations or []), *(diff.path for diff in _diffs(call)), *given]
    return list(dict.fromkeys(path for path in found if path and isinstance(path, str)))


def _describe(call: ToolCallUpdate) -> str:
    """The whole change as a diff, or else all that the agent said of the call."""
    if diffs := _diffs(call):
        shown = {diff.path for diff in diffs}
        others = [f"Also affected: {path}" for path in _paths(call) if os.path.isabs(path) and path not in shown]
        return "\n".join([*(line for diff in diffs for line in _unified(diff)), *others])
    arguments = json.dumps(call.raw_input, indent=2, ensure_ascii=False) if call.raw_input else ""
    return "\n".join(dict.fromkeys(filter(None, [call.title, *_paths(call), *texts(call), arguments])))


def _unified(diff: FileEditToolCallContent) -> list[str]:
    old, new = (diff.old_text or "").splitlines(), diff.new_text.splitlines()
    return list(difflib.unified_diff(old, new, diff.path, diff.path, lineterm="")) or [diff.path]
