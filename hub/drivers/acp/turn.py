"""Folds one turn's session updates into events and a result."""

from collections.abc import Callable

from hub.drivers.acp.messages import Cost, Tokens, ToolCall, UsageUpdate
from hub.drivers.acp.profile import Profile
from hub.drivers.contract import Failure, Prompt, Setup, Usage
from hub.drivers.translation import checklist, cost_of_turn, out_of_turns
from hub.drivers.turns import CliTurn
from hub.workspace.files import Json


class AcpTurn(CliTurn):
    def __init__(self, setup: Setup, profile: Profile, stop: Callable[["AcpTurn", Failure], None]) -> None:
        super().__init__()
        self.is_own = True  # the agent began it
        self.open_prompt_ids: list[object] = []
        self.is_steerable = False  # it has said that it holds the last message sent
        self.untold_refusals: list[str] = []
        self.prompt = Prompt(())
        self.has_briefing = False  # the instructions went ahead of the prompt
        self.tokens_by_prompt: list[Tokens] = []
        self.tokens_by_response: list[Tokens] = []  # from opencode, whose reply to a prompt counts only the last
        self._setup = setup
        self._profile = profile
        self._stop = stop
        self._message_id: object = None
        self._open_calls: dict[str, Json] = {}  # all that the updates have said of each, by its id
        self._shown_call_ids: set[str] = set()
        self._context = UsageUpdate()
        self._cost: Cost | None = None
        self._steps = 0
        self._has_responded = True  # since the last step was counted
        self._is_between_responses = False

    def fail(self, failure: Failure | None) -> None:
        if failure:
            self._stop(self, failure)

    def update(self, update: Json) -> None:
        match update:
            case {"_meta": {"reset": True}}:  # the response broke off, and starts again
                self.passages.discard_draft()
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self._write(text, update.get("messageId"))
            case {"sessionUpdate": "agent_thought_chunk", "content": {"text": str(thought)}}:
                self.fail(self._profile.rate_limit(thought=thought))
            case {"sessionUpdate": "plan", "entries": list(entries)}:
                self.emit(checklist(entries))
            case {"sessionUpdate": "tool_call_update", "rawOutput": {"metadata": {"todos": list(todos)}}}:
                self.update_call(update)
                self.emit(checklist(todos))
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                self.update_call(update)
            case {"sessionUpdate": "usage_update"}:
                self._context = UsageUpdate.model_validate(update)
                self._cost = self._context.cost or self._cost
                self._has_responded = True
                self._is_between_responses = self._profile.marks_responses

    def _write(self, text: str, message_id: object) -> None:
        if self._is_between_responses or (message_id and message_id != self._message_id):
            self.passages.end_passage()
        self._is_between_responses = False
        self._message_id = message_id or self._message_id
        self.passages.write(text)

    def update_call(self, update: Json) -> ToolCall:
        """Returns all that is known of the call, of which each update carries only a part."""
        call_id = update["toolCallId"]
        if call_id not in self._open_calls and update.get("sessionUpdate") != "tool_call_update":
            self._shown_call_ids.discard(call_id)  # some models use an id again
        is_new = call_id not in self._open_calls and call_id not in self._shown_call_ids
        known = _merged(self._open_calls.get(call_id, {}), update)
        if is_new and self._profile.names_tools:
            known.setdefault("name", known.get("title", ""))
        call = ToolCall.model_validate(known)
        if is_new:
            self.passages.end_passage()
            self._count_step()
        if is_new or call_id in self._open_calls:
            self._open_calls[call_id] = known
        # Some announce a call by its name alone, while the model is still writing its arguments.
        is_unwritten = call.status == "pending" and call.name and call.title == call.name
        if call_id not in self._shown_call_ids and not is_unwritten:
            self._shown_call_ids.add(call_id)
            self.tool_started(call_id, call.label, call.command)
        if call.has_ended:
            self._open_calls.pop(call_id, None)
            output = "" if update.get("content") == [] else "\n".join(call.texts)
            self.tool_ended(call_id, call.status == "failed" or _exited_with_error(update), output)
        return call

    def _count_step(self) -> None:
        """A response that calls tools is a step, however many it calls."""
        if self._has_responded and not self._open_calls:
            self._steps += 1
            self._has_responded = not self._profile.marks_responses
            if self._steps == self._setup.agent.settings.max_turns:
                self.fail(out_of_turns(self._setup))

    def usage(self, totals: dict[str, float]) -> Usage:
        spent = self.tokens_by_response or self.tokens_by_prompt
        cost_usd = None
        if self._cost and self._cost.currency == "USD":
            cost_usd = cost_of_turn(totals, self._cost.amount)
        return Usage(
            input_tokens=sum(tokens.input_tokens for tokens in spent),
            output_tokens=sum(tokens.output_tokens for tokens in spent),
            cost_usd=cost_usd,
            context_tokens=self._context.used,
            context_window=self._context.size or None,
        )


def _merged(known: Json, update: Json) -> Json:
    """An empty field erases nothing, since a request for permission may leave out the paths that came before it."""
    merged = known | {name: value for name, value in update.items() if value and name != "rawOutput"}
    if isinstance(known.get("rawInput"), dict) and isinstance(update.get("rawInput"), dict):
        merged["rawInput"] = known["rawInput"] | update["rawInput"]
    return merged


def _exited_with_error(update: Json) -> bool:
    """opencode calls a command completed, whatever its exit code."""
    match update:
        case {"rawOutput": {"metadata": {"exit": code}}}:
            return bool(code != 0)
    return False
