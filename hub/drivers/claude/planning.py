"""Holds Claude Code to reading in its plan mode, which by itself only asks, and obeys the user's allow rules."""

from hub.drivers.confinement import located
from hub.drivers.contract import Asker, Setup
from hub.sandbox.protected import real
from hub.workspace.files import Json

HOOKS = {"PreToolUse": [{"hookCallbackIds": ["planning"]}]}  # unlike a request for approval, this sees every call
CANCELLED = "The plan was cancelled."
REFUSAL = "In plan mode you can write only the plan file, and run no command. Use Read, Grep and Glob."
_HARMLESS = {"Read", "Glob", "Grep", "WebFetch", "WebSearch", "ToolSearch", "TodoWrite", "AskUserQuestion"}
_HARMLESS |= {"EnterPlanMode", "ExitPlanMode"}


class PlanMode:
    def __init__(self, setup: Setup) -> None:
        self.is_on = False
        self.is_cancelled = False  # in the running turn
        self._setup = setup

    def is_plan_edit(self, tool: str, arguments: Json) -> bool:
        if not self.is_on or tool not in ("Write", "Edit"):
            return False
        path = real(self._setup.agent.directory / str(arguments.get("file_path")).replace("\0", ""))
        return path.suffix == ".md" and path.parent == real(located(self._setup, self._setup.traits.state[0])) / "plans"

    def forbids(self, tool: str, arguments: Json) -> bool:
        if tool in ("Agent", "Task"):  # its own calls come here too
            return self.is_on and bool(arguments.get("isolation"))
        return self.is_on and tool not in _HARMLESS and not self.is_plan_edit(tool, arguments)

    def hook_output(self, call: Json) -> Json:
        if not self.forbids(call["tool_name"], call["tool_input"]):
            return {}
        verdict = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": REFUSAL}
        return {"hookSpecificOutput": verdict}

    async def review(self, asker: Asker, arguments: Json) -> Json:
        """The answer to its request to leave plan mode."""
        decision = await asker.review(arguments.get("plan") or "It wrote no plan beyond what it has said above.")
        if decision:
            leave = {"type": "setMode", "mode": "default", "destination": "session"}
            return {"behavior": "allow", "updatedInput": arguments, "updatedPermissions": [leave]}
        if decision.reason:
            return {"behavior": "deny", "message": f"Revise the plan. The user said: {decision.reason}"}
        self.is_cancelled = True
        return {"behavior": "deny", "message": "The user cancelled the plan. Do not carry it out.", "interrupt": True}
