"""Folds one turn's session updates into events and a result."""

import asyncio

from acp.schema import ToolCallUpdate

from hub.drivers.acp.permissions import command_of, label
from hub.drivers.acp.profile import Profile
from hub.drivers.contract import Failure, Listener, Next, Setup, Text, Tool, Usage
from hub.drivers.warm import cost_of_turn, out_of_turns
from hub.drivers.wire import title
from hub.workspace.files import Json

_STOPS = {
    "max_tokens": "The model ran out of tokens before it finished. If the conversation is too long, send /new.",
    "max_turn_requests": "The agent stopped itself: it took too many steps, or was going in circles.",
    "refusal": "The model refused to answer.",
}


class Turn:
    def __init__(self, setup: Setup, profile: Profile, listener: Listener) -> None:
        self._setup, self._profile, self.listener = setup, profile, listener
        self.stopping = asyncio.Event()
        self.failure: Failure | None = None
        self._messages = [""]  # a tool call ends one
        self._calls: dict[str, Json] = {}
        self._shown: set[str] = set()
        self._context: Json = {}
        self._steps, self._responded = 0, True

    @property
    def text(self) -> str:
        return next((text.strip() for text in reversed(self._messages) if text.strip()), "")

    def give_up(self, failure: Failure | None) -> None:
        if failure and not self.stopping.is_set():
            self.failure = failure
            self.stopping.set()

    def update(self, update: Json) -> None:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                if (update.get("_meta") or {}).get("reset"):  # the response broke off, and starts again
                    self._messages[-1] = ""
                gap = "\n\n" if text and self.text and not self._messages[-1] else ""
                self._messages[-1] += text
                self.listener.emit(Text(gap + text))
            case {"sessionUpdate": "agent_thought_chunk", "content": {"text": str(thought)}}:
                self.give_up(self._profile.rate_limit(thought=thought))
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                self.call(update)
            case {"sessionUpdate": "usage_update"}:
                self._context |= update
                self._responded = True

    def call(self, update: Json) -> ToolCallUpdate:
        """All that is known of a tool call, of which each update carries only a part."""
        key = update["toolCallId"]
        if key not in self._calls:
            self._count_step()
            self._messages.append("")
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
            self.listener.emit(Tool(title(label(call), command_of(call))))
        return call

    def _count_step(self) -> None:
        """A response that calls tools is a step, however many it calls."""
        if self._responded and all(call.get("status") in ("completed", "failed") for call in self._calls.values()):
            self._steps += 1
            self._responded = not self._profile.marks_responses
            if self._steps == self._setup.agent.settings.max_turns:
                self.give_up(out_of_turns(self._setup))

    def end(self, response: Json) -> None:
        if reason := _STOPS.get(response.get("stopReason", "")):
            self.give_up(Failure(Next.GIVE_UP, reason))

    def usage(self, response: Json, totals: dict[str, float]) -> Usage:
        tokens, cost = response.get("usage") or {}, self._context.get("cost") or {}
        spent = cost_of_turn(totals, cost["amount"]) if cost.get("currency") == "USD" else None
        used, size = self._context.get("used"), self._context.get("size")
        return Usage(tokens.get("inputTokens") or 0, tokens.get("outputTokens") or 0, spent, used, size or None)
