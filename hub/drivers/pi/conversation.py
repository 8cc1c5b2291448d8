"""One session with pi: commands go in, and events come out until the agent has settled."""

import json
import re

from hub.drivers.contract import CliCommand, Failure, Next, Offer, Prompt, Question, SessionStarted, Setup, Usage
from hub.drivers.diagnosis import diagnose
from hub.drivers.pictures import picture_blocks
from hub.drivers.translation import COMPACT, COMPACTED, Refused, defuse, out_of_turns, text_of, unknown_effort
from hub.drivers.turns import Caller, CliTurn
from hub.drivers.warm import WarmConversation
from hub.drivers.wire import Died, Wire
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
        self._commands: dict[str, Json] = {}  # by the name that the owner types
        self._notices: list[str] = []  # from extensions, since the last prompt
        self._last_queued = ""
        self._queued: dict[object, str] = {}  # the text of each steering message that waits, as pi has rewritten it

    async def greet(self) -> None:
        try:
            self._state = await self._call("get_state")
            if self.needs_defaults:
                await self._return_to_defaults()
            await self._read_offer()
        except Died:  # pi exits at once if it lacks the session or the model
            said = (await self.wire.died()).stderr
            if self.session_id and re.search("No session found|Session found in different", said):
                raise Refused(Failure(Next.NEW_SESSION, "`pi` no longer has this session.")) from None
            failure = diagnose("pi", said, _LOGIN)
            if failure.next is not Next.RETRY:
                raise Refused(failure) from None
            raise
        if self.setup.agent.settings.effort not in (None, "", self._state.get("thinkingLevel")):
            raise unknown_effort(self.setup, self.offered.efforts)

    async def _read_offer(self) -> None:
        models = (await self._call("get_available_models")).get("models", [])
        efforts = (await self._call("get_available_thinking_levels")).get("levels", [])
        commands = (await self._call("get_commands")).get("commands", [])
        self._commands = {command["name"].removeprefix("skill:"): command for command in reversed(commands)}
        listed = (CliCommand(name, one.get("description") or "") for name, one in sorted(self._commands.items()))
        names = tuple(f"{model['provider']}/{model['id']}" for model in models)
        self.offered = Offer(names, tuple(efforts), (COMPACT, *listed))

    async def _return_to_defaults(self) -> None:
        """Only a new session tells what they are."""
        await self._call("new_session")
        fresh = await self._call("get_state")
        default = fresh.get("model", {})
        await self._call("switch_session", sessionPath=self._state["sessionFile"])
        await self._call("set_model", provider=default.get("provider"), modelId=default.get("id"))
        await self._call("set_thinking_level", level=fresh.get("thinkingLevel"))
        self._state = await self._call("get_state")

    async def _call(self, command: str, **arguments: object) -> Json:
        request_id = str(next(self.ids))
        reply = await self.call(request_id, {"id": request_id, "type": command, **arguments})
        return reply.get("data") or {}

    def send_prompt(self, prompt: Prompt, caller: Caller) -> None:
        self._notices.clear()
        if prompt.command == COMPACT.name:
            caller.message_ids.add(self._send({"type": "compact", "customInstructions": prompt.arguments}))
        else:
            caller.message_ids.add(self._send_message(prompt, "followUp"))

    def send_steer(self, prompt: Prompt, turn: PiTurn) -> str | None:
        """One at a time, since only the order of pi's events tells which text in its queue is whose."""
        if any(message_id not in self._queued for message_id in self.steer_ids):
            return None
        return self._send_message(prompt, "steer")

    def _send_message(self, prompt: Prompt, behavior: str) -> str:
        text = prompt.render(defuse)
        if prompt.command in self._commands:
            text = text.replace(prompt.command, self._commands[prompt.command]["name"], 1)
        images = picture_blocks(prompt)
        return self._send({"type": "prompt", "message": text, "images": images, "streamingBehavior": behavior})

    def _send(self, command: Json) -> str:
        message_id = str(next(self.ids))
        self.wire.send({"id": message_id} | command)
        return message_id

    def send_interrupt(self, turn: PiTurn) -> None:
        self.wire.send({"type": "clear_queue"})  # or a message that waits there would run with the next one
        self.wire.send({"type": "abort"})

    def read(self, message: Json) -> None:
        match message:
            case {"type": "response", "id": message_id} if self.is_awaited(message_id):
                self._prompt_answered(message_id, message)
            case {"type": "response", "id": message_id} if message_id in self.steer_ids:
                self._steer_answered(message_id, message)
            case {"type": "response", "id": request_id}:
                self.replied(request_id, message)
            case {"type": "queue_update", "steering": [*_, str(text)]}:
                self._last_queued = text
            case {"type": "extension_ui_request", "method": "notify", "message": str(text)} if self.router.caller:
                self._notices.append(text)
            case {"type": "extension_ui_request", "method": "select" | "confirm" | "input" | "editor"}:
                self.answer(message["id"], self._choice(message, may_ask=not self.is_greeting), self.turn)
            case {"type": "agent_start"}:
                self.allow_interrupt(self._running())
            case {"type": "agent_settled"} if self.turn:
                self._settled(self.turn)
            case _ if self.turn:
                with self.passing_over_malformed():
                    self._read_event(self.turn, message)

    def _running(self) -> PiTurn:
        return self.turn or self.begin_turn(PiTurn())

    def _prompt_answered(self, message_id: str, reply: Json) -> None:
        if reply["command"] == "compact":
            self.message_settled(None, COMPACTED if reply["success"] else f"pi did not compact: {reply.get('error')}")
        elif not reply["success"]:
            self.message_settled(diagnose("pi", reply.get("error", ""), _LOGIN))
        elif reply["command"] == "get_state":
            self._command_ran(reply["data"])
        elif reply["data"]["disposition"] == "handled" and not self.turn:  # it was an extension's command
            self.wire.send({"id": message_id, "type": "get_state"})
        else:
            self.message_taken(message_id, self._running())
            if not self.session_id:
                self.session_id = self._state["sessionId"]
                self._running().emit(SessionStarted(self.session_id))

    def _command_ran(self, state: Json) -> None:
        """It may have changed the session. One with no messages is not stored yet, so its first turn reports it."""
        assert self.router.caller
        if state["sessionId"] != self._state["sessionId"]:
            self.session_id = state["sessionId"] if state["messageCount"] else None
            if self.session_id:
                self.router.caller.listener.emit(SessionStarted(self.session_id))
        self._state = state
        self.message_settled(None, "\n".join(self._notices))

    def _steer_answered(self, message_id: str, reply: Json) -> None:
        assert self.router.caller
        if not reply["success"]:
            self.steer_dropped(message_id)
        elif reply["data"]["disposition"] == "handled":  # by an extension
            self.router.caller.settle_steer(message_id, is_taken=True)
        elif reply["data"]["disposition"] == "started":  # the turn had just ended
            self.steer_taken(message_id, self._running())
        else:
            self._queued[message_id] = self._last_queued
            if not self.turn:
                self._drop_queued()

    def _message_read(self, turn: PiTurn, content: list[Json]) -> None:
        text = "".join(part["text"] for part in content if part["type"] == "text")
        message_id = next((one for one in self.steer_ids if self._queued.get(one) == text), None)
        if message_id:
            del self._queued[message_id]
            self.steer_taken(message_id, turn)

    def _drop_queued(self) -> None:
        if self._queued:
            self.wire.send({"type": "clear_queue"})
        for message_id in self.steer_ids:
            if message_id in self._queued:
                self.steer_dropped(message_id)
        self._queued.clear()

    def _read_event(self, turn: PiTurn, event: Json) -> None:
        match event:
            case {"type": "message_start", "message": {"role": "user", "content": list(content)}}:
                self._message_read(turn, content)
            case {"type": "message_start", "message": {"role": "assistant"}}:
                turn.passages.end_passage()  # of a response that failed, and was not retried
            case {"assistantMessageEvent": {"type": "text_delta", "delta": str(delta)}}:
                turn.passages.write(delta)
            case {"type": "message_end", "message": {"role": "assistant"}}:
                self._responded(turn, event["message"])
            case {"type": "tool_execution_start", "toolName": str(name), "args": dict(args)}:
                detail = args.get("command") or args.get("pattern") or args.get("path") or json.dumps(args)
                turn.tool_started(event["toolCallId"], name.title(), str(detail))
            case {"type": "tool_execution_end", "toolCallId": str(call_id), "result": dict(result)}:
                turn.tool_ended(call_id, bool(event.get("isError")), text_of(result.get("content")))
            case {"type": "auto_retry_start", "attempt": attempt, "errorMessage": str(text)}:
                turn.passages.discard_draft()
                failure = diagnose("pi", text, _LOGIN)
                if attempt > 1 and failure.next is Next.WAIT_FOR_QUOTA:
                    self.stop_turn(turn, failure)

    def _responded(self, turn: PiTurn, response: Json) -> None:
        if response.get("usage"):
            turn.spent.append(response["usage"])
        if response.get("stopReason") == "error":  # its text stays a draft, since a retry may follow
            turn.error = response.get("errorMessage", "")
            return
        turn.error = None
        turn.passages.end_block(text_of(response["content"]))
        turn.passages.end_passage()
        if response.get("stopReason") == "toolUse":
            turn.steps += 1
            if turn.steps == self.setup.agent.settings.max_turns:
                self.stop_turn(turn, out_of_turns(self.setup))

    def _settled(self, turn: PiTurn) -> None:
        failure = turn.failure
        if turn.error is not None and not turn.is_stopping:
            failure = diagnose("pi", turn.error, _LOGIN)
        self._drop_queued()
        self.end_turn(turn, failure, turn.usage(self._state.get("model", {}).get("contextWindow")))

    async def _choice(self, dialog: Json, may_ask: bool) -> Json:
        """One of the owner's extensions asks something, and waits for ever."""
        options = ("Yes", "No") if dialog["method"] == "confirm" else tuple(dialog.get("options", ()))
        text = f"{dialog.get('title', '')}\n{dialog.get('message', '')}".strip()
        choice = await self.router.ask(Question(text, options)) if may_ask else None
        if choice is not None and options:  # the extension expects one of them
            choice = next((option for option in options if option.casefold() == choice.strip().casefold()), None)
        answer = {"cancelled": True} if choice is None else {"value": choice, "confirmed": choice == "Yes"}
        return {"type": "extension_ui_response", "id": dialog["id"]} | answer
