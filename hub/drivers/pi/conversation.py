"""One session with pi: commands go in, and events come out until the agent has settled."""

import json
import re

from hub.drivers.contract import Failure, Next, Prompt, Question, SessionStarted, Setup, Tool, Usage
from hub.drivers.diagnosis import diagnose
from hub.drivers.turns import Caller, CliTurn
from hub.drivers.warm import Refused, WarmConversation, out_of_turns
from hub.drivers.wire import Died, Wire, defuse, title
from hub.workspace.files import Json

_LOGIN = "Run `pi` in a terminal on the hub's machine, and enter /login."


class PiTurn(CliTurn):
    def __init__(self) -> None:
        super().__init__()
        self.steps = 0
        self.error: str | None = None  # of the latest response
        self.spent: list[Json] = []  # by each response

    def usage(self, context_window: int | None) -> Usage:
        return Usage(
            input_tokens=sum(one["input"] + one["cacheRead"] + one["cacheWrite"] for one in self.spent),
            output_tokens=sum(one["output"] for one in self.spent),
            cost_usd=sum(one["cost"]["total"] for one in self.spent),
            context_tokens=(self.spent[-1].get("totalTokens") or None) if self.spent else None,
            context_window=context_window,
        )


class PiConversation(WarmConversation[PiTurn]):
    """pi's events name no message. Its reply to a prompt does, and says whether that started a run or joined one."""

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
            failure = diagnose("pi", said, _LOGIN)
            if failure.next is not Next.RETRY:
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

    async def _call(self, command: str, **arguments: object) -> Json:
        request_id = str(next(self.ids))
        reply = await self.call(request_id, {"id": request_id, "type": command, **arguments})
        return reply.get("data") or {}

    def send_prompt(self, prompt: Prompt, caller: Caller) -> None:
        message_id = str(next(self.ids))
        caller.message_ids.add(message_id)
        text = prompt.render(defuse)
        self.wire.send({"id": message_id, "type": "prompt", "message": text, "streamingBehavior": "followUp"})

    def send_interrupt(self, turn: PiTurn) -> None:
        self.wire.send({"type": "clear_queue"})  # or a message that waits there would run with the next one
        self.wire.send({"type": "abort"})

    def read(self, message: Json) -> None:
        match message:
            case {"type": "response", "id": message_id} if self.is_awaited(message_id):
                self._prompt_answered(message_id, message)
            case {"type": "response", "id": request_id}:
                self.replied(request_id, message)
            case {"type": "extension_ui_request", "method": "select" | "confirm" | "input" | "editor"}:
                self.answer(message["id"], self._choice(message, may_ask=not self.is_greeting), self.turn)
            case {"type": "agent_start"}:
                self.allow_interrupt(self._running())
            case _ if self.turn:
                self._read_event(self.turn, message)

    def _running(self) -> PiTurn:
        return self.turn or self.begin_turn(PiTurn())

    def _prompt_answered(self, message_id: str, reply: Json) -> None:
        if not reply["success"]:
            self.message_settled(diagnose("pi", reply.get("error", ""), _LOGIN))
        elif reply["data"]["disposition"] == "handled" and not self.turn:  # it was an extension's command
            self.message_settled(None)
        else:
            self.message_taken(message_id, self._running())
            if not self.session_id:
                self.session_id = self._state["sessionId"]
                self._running().emit(SessionStarted(self.session_id))

    def _read_event(self, turn: PiTurn, event: Json) -> None:
        match event:
            case {"type": "message_start", "message": {"role": "assistant"}}:
                turn.passages.end_passage()  # of a response that failed, and was not retried
            case {"assistantMessageEvent": {"type": "text_delta", "delta": str(delta)}}:
                turn.passages.write(delta)
            case {"type": "message_end", "message": {"role": "assistant"}}:
                self._responded(turn, event["message"])
            case {"type": "tool_execution_start", "toolName": str(name), "args": dict(args)}:
                detail = args.get("command") or args.get("pattern") or args.get("path") or json.dumps(args)
                turn.emit(Tool(title(name.title(), str(detail))))
            case {"type": "auto_retry_start", "attempt": attempt, "errorMessage": str(text)}:
                turn.passages.discard_draft()
                failure = diagnose("pi", text, _LOGIN)
                if attempt > 1 and failure.next is Next.WAIT_FOR_QUOTA:
                    self.stop_turn(turn, failure)
            case {"type": "agent_settled"}:
                self._settled(turn)

    def _responded(self, turn: PiTurn, response: Json) -> None:
        if response.get("usage"):
            turn.spent.append(response["usage"])
        if response.get("stopReason") == "error":  # its text stays a draft, since a retry may follow
            turn.error = response.get("errorMessage", "")
            return
        turn.error = None
        turn.passages.end_block("\n\n".join(part["text"] for part in response["content"] if part["type"] == "text"))
        turn.passages.end_passage()
        if response.get("stopReason") == "toolUse":
            turn.steps += 1
            if turn.steps == self.setup.agent.settings.max_turns:
                self.stop_turn(turn, out_of_turns(self.setup))

    def _settled(self, turn: PiTurn) -> None:
        failure = turn.failure
        if turn.error is not None and not turn.is_stopping:
            failure = diagnose("pi", turn.error, _LOGIN)
        self.end_turn(turn, failure, turn.usage(self._state.get("model", {}).get("contextWindow")))

    async def _choice(self, dialog: Json, may_ask: bool) -> Json:
        """One of the owner's extensions asks something, and waits for ever."""
        options = ("Yes", "No") if dialog["method"] == "confirm" else tuple(dialog.get("options", ()))
        text = f"{dialog.get('title', '')}\n{dialog.get('message', '')}".strip()
        choice = await self.router.ask(Question(text, options)) if may_ask and options else None
        answer = {"cancelled": True} if choice is None else {"value": choice, "confirmed": choice == "Yes"}
        return {"type": "extension_ui_response", "id": dialog["id"]} | answer
