"""What is known of one Codex turn, and how its failures are typed."""

import asyncio
from datetime import datetime

from hub.drivers.codex.requests import paths, script
from hub.drivers.contract import Failure, Next, Quota, QuotaWindow, Usage
from hub.drivers.diagnosis import bad_history, readable
from hub.drivers.translation import COMPACTED, instant, text_of
from hub.drivers.turns import CliTurn
from hub.workspace.files import Json

_QUOTA = ("usageLimitExceeded", "rateLimitExceeded")
_LASTING = ("badRequest", "modelNotFound")
_WINDOWS = {10080: "weekly", 1440: "daily"}  # by their minutes


class CodexTurn(CliTurn):
    def __init__(self, turn_id: str, totals: dict[str, float]) -> None:
        super().__init__()
        self.id = turn_id
        self.steps = 0
        self.is_calling_tools = False  # in its latest step
        self.tokens: Json = {}
        self.rate_limit_timer: asyncio.TimerHandle | None = None  # runs until the model answers again
        self._totals_before = dict(totals)

    def item_started(self, item: Json) -> None:
        self.cancel_rate_limit_timer()
        if item["type"] == "contextCompaction":
            self.outcome = COMPACTED
        shown = _tool(item)
        self.is_calling_tools = bool(shown)
        if shown:
            self.tool_started(item["id"], *shown)

    def item_completed(self, item: Json) -> None:
        failed = item.get("status") in ("failed", "declined") or bool(item.get("exitCode"))
        self.tool_ended(item["id"], failed, _output(item))

    def cancel_rate_limit_timer(self) -> None:
        if self.rate_limit_timer:
            self.rate_limit_timer.cancel()
        self.rate_limit_timer = None

    def read_limits(self, limits: Json) -> None:
        windows = tuple(_window(limits[name], name) for name in ("primary", "secondary") if limits.get(name))
        spent = [window.resets_at for window in windows if window.used == 1 and window.resets_at]
        if spent:
            self.resets_at = max(spent)
        if windows and limits.get("limitId") in (None, "codex"):  # the others are for one model or feature
            self.emit(Quota(windows))

    def usage(self, totals: dict[str, float]) -> Usage:
        def spent(key: str) -> int:
            return int(totals.get(key, 0) - self._totals_before.get(key, 0))

        size = self.tokens.get("last", {}).get("totalTokens")
        return Usage(spent("inputTokens"), spent("outputTokens"), None, size, self.tokens.get("modelContextWindow"))


def _window(window: Json, rank: str) -> QuotaWindow:
    minutes = window.get("windowDurationMins")
    name = _WINDOWS.get(minutes, f"{minutes / 60:g}-hour") if minutes else rank
    return QuotaWindow(name, min(window["usedPercent"] / 100, 1), instant(window.get("resetsAt")))


def _tool(item: Json) -> tuple[str, str] | None:
    """Its name, and what it works on."""
    match item["type"]:
        case "commandExecution":
            return "Shell", script(item["command"])
        case "fileChange":
            return "Edit", ", ".join(paths(item["changes"]))
        case "mcpToolCall":
            return item["server"], item["tool"]
        case "webSearch":
            return "Web search", item.get("query", "")
        case "imageView" | "imageGeneration" | "dynamicToolCall" | "collabAgentToolCall" as kind:
            return kind, item.get("path") or item.get("tool") or ""
    return None


def _output(item: Json) -> str:
    match item:
        case {"aggregatedOutput": str(output)} | {"error": {"message": str(output)}}:
            return output
        case {"result": {"content": list(blocks)}}:
            return text_of(blocks)
    return ""


def failure_of(error: Json, resets_at: datetime | None = None) -> Failure:
    """`codexErrorInfo` is a name, or an object whose one value may hold an HTTP status."""
    kind = error.get("codexErrorInfo")
    said = error.get("additionalDetails") or error["message"]
    details = next(iter(kind.values()), None) if isinstance(kind, dict) else None
    status = details.get("httpStatusCode") if isinstance(details, dict) else None
    if status == 429 or kind in _QUOTA:
        return Failure(Next.WAIT_FOR_QUOTA, f"Codex is out of quota: {said}", resets_at)
    if status == 401 or kind == "unauthorized":
        return Failure(Next.LOG_IN, f"Codex is not logged in. Run `codex login` on the hub's machine. It said: {said}")
    next_step = Next.GIVE_UP if kind in _LASTING else Next.RETRY
    return bad_history(f"{kind} {said}") or Failure(next_step, f"Codex failed: {readable(said)}")
