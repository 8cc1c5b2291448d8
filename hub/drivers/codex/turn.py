"""What is known of one Codex turn, and the result that it comes to."""

import asyncio
from dataclasses import dataclass, field
from datetime import UTC, datetime

from hub.drivers.codex.requests import paths, script
from hub.drivers.contract import Failure, Listener, Next, Text, Tool
from hub.drivers.wire import title
from hub.workspace.files import Json

_QUOTA = ("usageLimitExceeded", "rateLimitExceeded")
_LASTING = ("contextWindowExceeded", "badRequest", "modelNotFound")


@dataclass
class Turn:
    listener: Listener
    before: dict[str, float]  # the thread's running totals
    id: str | None = None
    items: dict[str, Json] = field(default_factory=dict)
    said: str = ""
    asides: list[str] = field(default_factory=list)  # sent to the user along the way, and not to be lost
    steps: int = 0
    is_working: bool = False  # its latest step called a tool
    tokens: Json = field(default_factory=dict)
    resets_at: datetime | None = None
    cut_short: Failure | None = None
    limited: asyncio.TimerHandle | None = None  # runs from a rate limit until the model answers again

    @property
    def answer(self) -> str:
        return "\n\n".join(filter(None, [*self.asides, self.said]))

    def begin(self, item: Json) -> None:
        self.items[item["id"]] = item
        self.unlimited()
        shown = _tool(item)
        self.is_working = bool(shown)
        if shown:
            self.listener.emit(Tool(shown))

    def unlimited(self) -> None:
        if self.limited:
            self.limited.cancel()
        self.limited = None

    def say(self, delta: str) -> None:
        self.said += delta
        self.listener.emit(Text(delta))

    def new_paragraph(self) -> None:
        if self.said:
            self.listener.emit(Text("\n\n"))
        self.said = ""

    def note_limits(self, limits: Json) -> None:
        windows = [limits.get(name) or {} for name in ("primary", "secondary")]
        if spent := [w["resetsAt"] for w in windows if w.get("usedPercent", 0) >= 100 and w.get("resetsAt")]:
            self.resets_at = datetime.fromtimestamp(max(spent), UTC)


def _tool(item: Json) -> str | None:
    match item["type"]:
        case "commandExecution":
            return title("Shell", script(item["command"]))
        case "fileChange":
            return title("Edit", ", ".join(paths(item["changes"])))
        case "mcpToolCall":
            return title(item["server"], item["tool"])
        case "webSearch":
            return title("Web search", item.get("query", ""))
        case "imageView" | "imageGeneration" | "dynamicToolCall" | "collabAgentToolCall" as kind:
            return title(kind, item.get("path") or item.get("tool") or "")
    return None


def failure_of(error: Json, resets_at: datetime | None = None) -> Failure:
    """`codexErrorInfo` is a name, or an object whose one value may hold an HTTP status."""
    kind, said = error.get("codexErrorInfo"), error.get("additionalDetails") or error["message"]
    details = next(iter(kind.values()), None) if isinstance(kind, dict) else None
    status = details.get("httpStatusCode") if isinstance(details, dict) else None
    if status == 429 or kind in _QUOTA:
        return Failure(Next.WAIT_FOR_QUOTA, f"Codex is out of quota: {said}", resets_at)
    if status == 401 or kind == "unauthorized":
        return Failure(Next.LOG_IN, f"Codex is not logged in. Run `codex login` on the hub's machine. It said: {said}")
    return Failure(Next.GIVE_UP if kind in _LASTING else Next.RETRY, f"Codex failed: {said}")
