"""Folds one turn's session updates into events and a result."""

from collections import Counter
from collections.abc import Callable

from acp.schema import ToolCallUpdate

from hub.drivers.acp.permissions import command_of, label, texts
from hub.drivers.acp.profile import Profile
from hub.drivers.contract import Failure, Prompt, Setup, Usage
from hub.drivers.translation import checklist, cost_of_turn, out_of_turns
from hub.drivers.turns import CliTurn
from hub.drivers.wire import title
from hub.workspace.files import Json


def _exited_with_error(update: Json) -> bool:
    """opencode calls a command completed, whatever its exit code."""
    match update:
        case {"rawOutput": {"metadata": {"exit": code}}}:
            return bool(code != 0)
    return False


class AcpTurn(CliTurn):
    def __init__(self, setup: Setup, profile: Profile, stop: Callable[["AcpTurn", Failure], None]) -> None:
        super().__init__()
        self.is_own = True  # the agent began it
        self.open_prompt_ids: list[int] = []
        self.is_steerable = False  # it has said that it holds the last message sent
        self.untold_refusals: list[str] = []
        self.prompt = Prompt(())
        self.has_briefing = False  # the instructions went ahead of the prompt
        self._setup = setup
        self._profile = profile
        self._stop = stop
        self._message_id: str | None = None
        self._calls: dict[str, Json] = {}
        self._shown: set[str] = set()
        self._context: Json = {}
        self._tokens: Counter[str] = Counter()
        self._steps = 0
        self._has_responded = True  # since the last step was counted
        self._is_between_responses = False

    def fail(self, failure: Failure | None) -> None:
        if failure:
            self._stop(self, failure)

    def update(self, update: Json) -> None:
        if (update.get("_meta") or {}).get("reset"):  # the response broke off, and starts again
            self.passages.discard_draft()
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self._write(text, update.get("messageId"))
            case {"sessionUpdate": "agent_thought_chunk", "content": {"text": str(thought)}}:
                self.fail(self._profile.rate_limit(thought=thought))
            case {"sessionUpdate": "plan", "entries": list(entries)}:
                self.emit(checklist(entries))
            case {"sessionUpdate": "tool_call_update", "rawOutput": {"metadata": {"todos": list(todos)}}}:
                self.call(update)
                self.emit(checklist(todos))
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                self.call(update)
            case {"sessionUpdate": "usage_update"}:
                self._context |= update
                self._has_responded = True
                self._is_between_responses = self._profile.marks_responses

    def _write(self, text: str, message_id: str | None) -> None:
        if self._is_between_responses or (message_id and message_id != self._message_id):
            self.passages.end_passage()
        self._is_between_responses = False
        self._message_id = message_id or self._message_id
        self.passages.write(text)

    def call(self, update: Json) -> ToolCallUpdate:
        """All that is known of a tool call, of which each update carries only a part."""
        key = update["toolCallId"]
        if key not in self._calls:
            self.passages.end_passage()
            self._count_step()
            self._calls[key] = {"name": update.get("title")} if self._profile.names_tools else {}
        known = self._calls[key]
        arguments = [one["rawInput"] for one in (known, update) if isinstance(one.get("rawInput"), dict)]
        known |= {name: value for name, value in update.items() if value and name != "rawOutput"}
        if arguments:
            known["rawInput"] = arguments[0] | arguments[-1]
        call = ToolCallUpdate.model_validate(known)
        # Some announce a call by its name alone, while the model is still writing its arguments.
        if key not in self._shown and not (call.status == "pending" and call.title == call.name):
            self._shown.add(key)
            self.tool_started(key, title(label(call), command_of(call)))
        if call.status in ("completed", "failed"):
            output = "\n".join(texts(call))
            self.tool_ended(key, call.status == "failed" or _exited_with_error(update), output)
            self._calls[key] = {"status": call.status}
        return call

    def _count_step(self) -> None:
        """A response that calls tools is a step, however many it calls."""
        is_idle = all(call.get("status") in ("completed", "failed") for call in self._calls.values())
        if self._has_responded and is_idle:
            self._steps += 1
            self._has_responded = not self._profile.marks_responses
            if self._steps == self._setup.agent.settings.max_turns:
                self.fail(out_of_turns(self._setup))

    def count_tokens(self, response: Json) -> None:
        for key in ("inputTokens", "outputTokens"):
            self._tokens[key] += (response.get("usage") or {}).get(key) or 0

    def usage(self, totals: dict[str, float]) -> Usage:
        cost = self._context.get("cost") or {}
        spent = cost_of_turn(totals, cost["amount"]) if cost.get("currency") == "USD" else None
        used = self._context.get("used")
        size = self._context.get("size")
        return Usage(self._tokens["inputTokens"], self._tokens["outputTokens"], spent, used, size or None)
