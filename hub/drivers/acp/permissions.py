"""Answers an agent's request to use a tool: by where its paths lead if that settles it, else by asking the owner."""

import asyncio
import difflib
import fnmatch
import json
import os

from hub.drivers.acp.messages import Diff, ToolCall
from hub.drivers.acp.profile import Profile
from hub.drivers.confinement import shows_clawmini
from hub.drivers.contract import Asker, Decision, Permission, Setup
from hub.drivers.lite import is_lite_command
from hub.sandbox.protected import is_ordinary_edit, is_within, real

_CHANGES = ("edit", "delete", "move")
_LOOKS = ("read", "search")


async def decide(setup: Setup, profile: Profile, call: ToolCall, asker: Asker) -> Decision:
    verdict = await asyncio.to_thread(_judge, setup, profile, call)  # it looks at the disk, and may diff a large file
    return Decision(verdict) if isinstance(verdict, bool) else await asker.permit(verdict)


def _judge(setup: Setup, profile: Profile, call: ToolCall) -> bool | Permission:
    """Whether it is allowed, or else what to ask the owner."""
    if not setup.tools:
        return False
    if call.kind in _CHANGES + _LOOKS:
        return _judge_files(setup, profile, call)
    is_full = setup.agent.settings.access == "full"
    if call.kind == "execute":
        return is_lite_command(call.command) or (is_full and _command_permission(setup, call))
    if profile.is_lite_tool(call.name or call.title, call.meta):
        return True
    return is_full and Permission(call.name or call.label, _describe(call), call.title or call.tool_call_id)


def _command_permission(setup: Setup, call: ToolCall) -> Permission:
    notes = "".join(f"\n{text}" for text in call.texts if text not in call.command)
    folder = call.arguments.get("workdir") or call.arguments.get("cwd")
    if folder and folder != str(setup.agent.directory):
        scope = f"{call.command}\n[in {folder}]"
        return Permission(call.label, scope + notes, scope)
    return Permission(call.label, call.command + notes, call.command, command=call.command)


def _judge_files(setup: Setup, profile: Profile, call: ToolCall) -> bool | Permission:
    directory = real(setup.agent.directory)
    home = real(setup.workspace.home)
    named = call.paths or (["."] if call.kind == "search" else [])
    paths = [real(directory / os.path.expanduser(path.replace("\0", ""))) for path in named]
    if not directory.is_relative_to(home) and any(is_within(path, home) for path in paths):
        return False
    scope = "\n".join(map(str, paths)) or call.tool_call_id
    if call.kind in _CHANGES:
        if setup.agent.settings.access != "full":
            return False
        ordinary = bool(named) and all(is_ordinary_edit(setup.workspace, setup.agent, path) for path in named)
        return ordinary or Permission(call.label, _describe(call), scope)
    if call.name == "grep" and shows_clawmini(setup, *paths):
        return False
    own = [os.path.expanduser(pattern) for pattern in profile.own_files]
    near = [path.is_relative_to(directory) or any(fnmatch.fnmatch(str(path), one) for one in own) for path in paths]
    return (bool(near) and all(near)) or Permission(call.label, _describe(call), scope)


def _describe(call: ToolCall) -> str:
    """The whole change as a diff, or else all that the agent said of the call."""
    if call.diffs:
        shown = {diff.path for diff in call.diffs}
        others = [f"Also affected: {path}" for path in call.paths if os.path.isabs(path) and path not in shown]
        return "\n".join([*map(_unified, call.diffs), *others])
    arguments = json.dumps(call.raw_input, indent=2, ensure_ascii=False) if call.raw_input else ""
    return "\n".join(dict.fromkeys(filter(None, [call.title, *call.paths, *call.texts, arguments])))


def _unified(diff: Diff) -> str:
    old = (diff.old_text or "").splitlines()
    new = diff.new_text.splitlines()
    return "\n".join(difflib.unified_diff(old, new, diff.path, diff.path, lineterm="")) or diff.path
