"""One session with pi: commands go in, and events come out until the agent has settled."""

import json
import re
from dataclasses import dataclass, field

from hub.drivers.contract import (
    Failure,
    Listener,
    Next,
    Prompt,
    Question,
    RunResult,
    SessionStarted,
    Setup,
    Text,
    Tool,
    Usage,
)
from hub.drivers.diagnosis import diagnose
from hub.drivers.warm import Refused, WarmConversation, out_of_turns
from hub.drivers.wire import Died, Wire, defuse, title
from hub.workspace.files import Json

_LOGIN = "Run `pi` in a terminal on the hub's machine, and enter /login."


@dataclass
class _Turn:
    listener: Listener
    replies: list[Json] = field(default_factory=list)
    failure: Failure | None = None
    gap: str = ""


class PiConversation(WarmConversation):
    def __init__(self, setup: Setup, wire: Wire) -> None:
        super().__init__(setup, wire)
        self._state: Json = {}

    async def greet(self) -> None:
        try:
            self._state = await self._call("get_state")
            if self.totals.get("chosenModel") and not self.setup.agent.settings.model:
                await self._return_to_default_model()
            models = (await self._call("get_available_models")).get("models", [])
        except Died:  # pi exits at once if it lacks the session or the model
            said = (await self.wire.died()).stderr
            if self.session_id and re.search("No session found|Session found in different", said):
                raise Refused(Failure(Next.NEW_SESSION, "`pi` no longer has this session.")) from None
            if (failure := diagnose("pi", said, _LOGIN)).next is not Next.RETRY:
                raise Refused(failure) from None
            raise
        self.totals["chosenModel"] = float(bool(self.setup.agent.settings.model))
        self.offered = [f"{model['provider']}/{model['id']}" for model in models]

    async def _return_to_default_model(self) -> None:
        """The session remembers a model that is no longer asked for. Only a new one tells the default."""
        await self._call("new_session")
        default = (await self._call("get_state")).get("model", {})
        await self._call("switch_session", sessionPath=self._state["sessionFile"])
        await self._call("set_model", provider=default.get("provider"), modelId=default.get("id"))
        self._state = await self._call("get_state")

    async def converse(self, prompt: Prompt, listener: Listener) -> RunResult:
        turn = _Turn(listener)
        self.wire.send({"type": "prompt", "message": prompt.render(defuse)})
        while self._goes_on(turn, await self.wire.receive()):
            pass
        return self._result(turn)

    async def _call(self, command: str, **arguments: object) -> Json:
        self.wire.send({"type": command, **arguments})
        while (message := await self.wire.receive()).get("command") != command:
            self._answer_dialog(message, None)
        return message.get("data") or {}

    def _goes_on(self, turn: _Turn, event: Json) -> bool:
        match event:
            case {"command": "prompt", "success": False}:
                turn.failure = diagnose("pi", event.get("error", ""), _LOGIN)
                return False
            case {"command": "prompt", "data": {"disposition": "handled"}} | {"type": "agent_settled"}:
                return False
            case {"type": "agent_start"}:
                self._started(turn)
            case {"assistantMessageEvent": {"type": "text_delta", "delta": str(delta)}}:
                turn.listener.emit(Text(turn.gap + delta))
                turn.gap = ""
            case {"type": "message_end", "message": {"role": "assistant"} as reply}:
                self._replied(turn, dict(reply))
            case {"type": "tool_execution_start", "toolName": str(name), "args": dict(args)}:
                detail = args.get("command") or args.get("pattern") or args.get("path") or json.dumps(args)
                turn.listener.emit(Tool(title(name.title(), str(detail))))
            case {"type": "auto_retry_start", "attempt": attempt, "errorMessage": str(text)} if attempt > 1:
                if (failure := diagnose("pi", text, _LOGIN)).next is Next.WAIT_FOR_QUOTA:
                    self._give_up(turn, failure)
            case _:
                self._answer_dialog(event, turn.listener)
        return True

    def _started(self, turn: _Turn) -> None:
        if not self.session_id:
            self.session_id = self._state["sessionId"]
            turn.listener.emit(SessionStarted(self.session_id))
        self.under_way({"type": "abort"})

    def _replied(self, turn: _Turn, reply: Json) -> None:
        turn.replies.append(reply)
        turn.gap = "\n\n" if _text(reply) else turn.gap
        steps = sum(one.get("stopReason") == "toolUse" for one in turn.replies)
        if steps == self.setup.agent.settings.max_turns:
            self._give_up(turn, out_of_turns(self.setup))

    def _answer_dialog(self, event: Json, listener: Listener | None) -> None:
        """One of the owner's extensions may ask something, and waits for ever."""
        if event.get("type") == "extension_ui_request" and event["method"] in ("select", "confirm", "input", "editor"):
            self.wire.answer(event["id"], self._choice(event, listener))

    async def _choice(self, dialog: Json, listener: Listener | None) -> Json:
        options = ("Yes", "No") if dialog["method"] == "confirm" else tuple(dialog.get("options", ()))
        text = f"{dialog.get('title', '')}\n{dialog.get('message', '')}".strip()
        choice = await listener.ask(Question(text, options)) if listener and options else None
        answer = {"cancelled": True} if choice is None else {"value": choice, "confirmed": choice == "Yes"}
        return {"type": "extension_ui_response", "id": dialog["id"]} | answer

    def _give_up(self, turn: _Turn, failure: Failure) -> None:
        turn.failure = failure
        self.stop_turn()

    def _result(self, turn: _Turn) -> RunResult:
        failure, last = turn.failure, turn.replies[-1] if turn.replies else {}
        if not self._interrupted and last.get("stopReason") == "error":
            failure = diagnose("pi", last.get("errorMessage", ""), _LOGIN)
        spent = [reply["usage"] for reply in turn.replies if reply.get("usage")]
        usage = Usage(
            input_tokens=sum(one["input"] + one["cacheRead"] + one["cacheWrite"] for one in spent),
            output_tokens=sum(one["output"] for one in spent),
            cost_usd=sum(one["cost"]["total"] for one in spent),
            context_tokens=(spent[-1].get("totalTokens") or None) if spent else None,
            context_window=self._state.get("model", {}).get("contextWindow"),
        )
        text = next(filter(None, map(_text, reversed(turn.replies))), "")
        return RunResult(text, failure, usage, dict(self.totals), self.wire.command, int(bool(failure)))


def _text(reply: Json) -> str:
    return "".join(part["text"] for part in reply.get("content", []) if part["type"] == "text").strip()
