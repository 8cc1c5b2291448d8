"""One session with an ACP agent, on a process that outlives its turns."""

import asyncio
import zlib
from dataclasses import replace
from functools import partial

from hub.drivers.acp.messages import Command, PermissionOption, PermissionRequest, Tokens, ToolCall
from hub.drivers.acp.permissions import decide
from hub.drivers.acp.profile import Profile, briefing
from hub.drivers.acp.session import AUTH_REQUIRED, AcpSession, error_text
from hub.drivers.acp.turn import AcpTurn
from hub.drivers.contract import CliCommand, Decision, Failure, Next, Part, Prompt, SessionStarted, Setup
from hub.drivers.diagnosis import diagnose
from hub.drivers.jsonrpc import METHOD_NOT_FOUND, RequestId, RpcConversation, RpcError, message, result_in
from hub.drivers.pictures import picture_blocks
from hub.drivers.translation import Refused, defuse, refusal
from hub.drivers.turns import Caller
from hub.drivers.wire import Wire
from hub.workspace.files import Json

QUIET = 2.0  # seconds of silence that end a turn which the agent began. The protocol marks no end for one
_CANCEL_AGAIN = 2.0  # seconds; an agent that has not yet begun the turn drops a cancellation
_BY_CODE = {AUTH_REQUIRED: Next.LOG_IN, 401: Next.LOG_IN, 429: Next.WAIT_FOR_QUOTA}
_STOP_REASONS = {
    "max_tokens": "The model ran out of tokens before it finished. If the conversation is too long, send /new.",
    "max_turn_requests": "The agent stopped itself: it took too many steps, or was going in circles.",
    "refusal": "The model refused to answer.",
}
_CANCELLED = {"outcome": {"outcome": "cancelled"}}
_BEFORE_FORGOTTEN = Part("[You were interrupted while answering this:]")
_AFTER_FORGOTTEN = Part("[The new message:]")


def _defuse(text: str) -> str:
    """Gemini CLI also takes "$memory" for a command."""
    return defuse(f"\\{text}" if text.lstrip().startswith("$") else text)


class AcpConversation(RpcConversation[AcpTurn]):
    """Updates name no prompt, so all that comes between a prompt and the reply with its id belongs to it."""

    def __init__(self, setup: Setup, profile: Profile, wire: Wire) -> None:
        super().__init__(setup, wire)
        self._profile = profile
        self._session = AcpSession(setup, profile, self.request)
        self._forgotten: tuple[Part, ...] = ()
        self._quiet_timer: asyncio.TimerHandle | None = None
        wire.on_stderr = self._read_stderr
        wire.on_other_line = self._read_other_line

    async def greet(self) -> None:
        try:
            offered = await self._session.establish(self.needs_defaults)
        except RpcError as error:
            raise Refused(self._failure(error)) from error
        self.offered = replace(offered, commands=self.offered.commands)

    def send_prompt(self, prompt: Prompt, caller: Caller) -> None:
        if self.turn:
            self._end_own_turn(self.turn)
        turn = self._begin()
        turn.is_own = False
        turn.prompt = self._with_forgotten(prompt)
        if not self.session_id:
            self.session_id = self._session.id
            turn.emit(SessionStarted(self.session_id))
        prompt_id = self._send_message(turn, self._briefed_text(turn), prompt)
        caller.message_ids.add(prompt_id)
        self.message_taken(prompt_id, turn)

    def send_steer(self, prompt: Prompt, turn: AcpTurn) -> int | None:
        """One at a time, since the notice that one was taken names none."""
        return self._send_message(turn, prompt.render(_defuse), prompt) if turn.is_steerable else None

    def _send_message(self, turn: AcpTurn, text: str, pictured: Prompt | None = None) -> int:
        images = picture_blocks(pictured) if pictured and self._session.takes_pictures else []
        blocks = [{"type": "text", "text": text}, *images]
        prompt_id = self.send_request("session/prompt", sessionId=self.session_id, prompt=blocks)
        turn.open_prompt_ids.append(prompt_id)
        turn.is_steerable = False
        return prompt_id

    def _begin(self) -> AcpTurn:
        turn = self.begin_turn(AcpTurn(self.setup, self._profile, self.stop_turn))
        self.allow_interrupt(turn)
        return turn

    def _with_forgotten(self, prompt: Prompt) -> Prompt:
        """A correction means nothing without the message that it interrupted."""
        if prompt.command:  # which has to come first
            return prompt
        lost = [part for part in self._forgotten if part not in (*prompt.parts, _BEFORE_FORGOTTEN, _AFTER_FORGOTTEN)]
        self._forgotten = ()
        return Prompt((_BEFORE_FORGOTTEN, *lost, _AFTER_FORGOTTEN, *prompt.parts)) if lost else prompt

    def _briefed_text(self, turn: AcpTurn) -> str:
        """The prompt, after the instructions if the session has not had these yet."""
        text = turn.prompt.render(_defuse)
        told = "" if self._profile.takes_system_prompt or text.startswith("/") else briefing(self.setup)
        turn.has_briefing = bool(told) and self.totals.get("briefing") != zlib.crc32(told.encode())
        if not turn.has_briefing:
            return text
        self.totals["briefing"] = zlib.crc32(told.encode())
        return f"<instructions>\n{told}\n</instructions>\n\n{text}"

    def send_interrupt(self, turn: AcpTurn) -> None:
        if turn is not self.turn or not self.wire.alive:
            return
        self.wire.send(message(method="session/cancel", params={"sessionId": self._session.id}))
        for request_id in self.wire.open_requests:
            self.withdraw(request_id)
        asyncio.get_running_loop().call_later(_CANCEL_AGAIN, self.send_interrupt, turn)

    def withdraw(self, request_id: object) -> None:
        """The protocol wants an answer to every request."""
        if request_id in self.wire.open_requests:
            super().withdraw(request_id)
            self.wire.send(message(id=request_id, result=_CANCELLED))

    def notified(self, method: str, params: Json) -> None:
        with self.passing_over_malformed():
            match method, params:
                case "session/update", {"update": {"availableCommands": list(commands)}}:
                    self._commands_listed([Command.model_validate(command) for command in commands])
                case "session/update", {"sessionId": self._session.id, "update": dict(update)}:
                    self._updated(update)
                case "_clawmini/message_taken", {"sessionId": self._session.id} if self.turn:
                    self.turn.is_steerable = not self.turn.is_own
                    for message_id in self.steer_ids:
                        self.steer_taken(message_id, self.turn)
                case "_clawmini/tokens_used", {"sessionId": self._session.id} if self.turn:
                    self.turn.tokens_by_response.append(Tokens.model_validate(params))
                case "$/cancel_request", {"requestId": request_id}:
                    self.withdraw(request_id)

    def _commands_listed(self, commands: list[Command]) -> None:
        listed = (CliCommand(one.name, one.description or "") for one in commands if " " not in one.name)
        self.offered = replace(self.offered, commands=tuple(listed))

    def _running(self) -> AcpTurn | None:
        """The turn, begun now if need be. What comes before the first prompt is a replayed history or a greeting."""
        if self.last_turn and not self.turn:
            self._begin()
        if self.turn and self.turn.is_own:
            self._restart_quiet_timer(self.turn)
        return self.turn

    def _updated(self, update: Json) -> None:
        if not self.turn and update.get("sessionUpdate") != "agent_message_chunk":
            return
        turn = self._running()
        if turn:
            turn.update(update)

    def requested(self, request_id: RequestId, method: str, params: Json) -> None:
        if method != "session/request_permission":
            raise RpcError(METHOD_NOT_FOUND, "Method not found")
        request = PermissionRequest.model_validate(params)
        turn = self._running()
        call = turn.update_call(request.tool_call) if turn else None
        if not turn or not call or turn.is_stopping:
            self.wire.send(message(id=request_id, result=_CANCELLED))
            return
        turn.passages.end_passage()
        # The agent's own turn is ended by the next prompt, which must not cancel what it has asked.
        self.respond(request_id, partial(self._decide, turn, call, request.options), None if turn.is_own else turn)

    async def _decide(self, turn: AcpTurn, call: ToolCall, options: list[PermissionOption]) -> Json:
        decision = Decision(allowed=False)
        if not turn.untold_refusals:  # it must not go on another way before it has heard why
            decision = await decide(self.setup, self._profile, call, self.router)
        if not decision and decision.reason:  # the protocol has no field for it
            told = refusal(decision.reason)
            is_told = turn.is_steerable and await self.steer(Prompt((Part(told),)))
            if not is_told and not turn.is_own:
                turn.untold_refusals.append(told)
        # Never "always": the agent would write that into its own settings, and stop asking.
        kind = "allow_once" if decision else "reject_once"
        for option in options:
            if option.kind == kind:
                return {"outcome": {"outcome": "selected", "optionId": option.option_id}}
        return _CANCELLED

    def answered(self, request_id: RequestId, reply: Json) -> None:
        turn = self.turn
        if not (turn and request_id in turn.open_prompt_ids):
            return
        turn.open_prompt_ids.remove(request_id)
        if request_id in self.steer_ids:
            self.steer_dropped(request_id)
        if turn.open_prompt_ids:  # the last reply speaks for all that have joined the turn
            return
        failure = self._read_last_reply(turn, reply)
        if turn.is_stopping:
            failure = turn.failure
        if turn.untold_refusals and not (turn.is_stopping or failure):
            turn.passages.end_passage()
            self._send_message(turn, _defuse("\n\n".join(turn.untold_refusals)))
            turn.untold_refusals.clear()
            return
        if turn.has_briefing and (turn.is_stopping or failure):  # the agent may have dropped that message
            self.totals.pop("briefing", None)
        if turn.is_stopping and not failure and self._profile.forgets_interrupted:
            self._forgotten = turn.prompt.parts
        self.end_turn(turn, failure, turn.usage(self.totals))

    def _read_last_reply(self, turn: AcpTurn, reply: Json) -> Failure | None:
        try:
            result = result_in(reply)
        except RpcError as error:
            return self._failure(error)
        with self.passing_over_malformed():
            turn.tokens_by_prompt.append(Tokens.model_validate(result.get("usage") or {}))
        reason = _STOP_REASONS.get(str(result.get("stopReason")))
        return Failure(Next.GIVE_UP, reason) if reason else None

    def _restart_quiet_timer(self, turn: AcpTurn) -> None:
        if self._quiet_timer:
            self._quiet_timer.cancel()
        self._quiet_timer = asyncio.get_running_loop().call_later(QUIET, self._went_quiet, turn)

    def _went_quiet(self, turn: AcpTurn) -> None:
        if self.wire.open_requests:
            self._restart_quiet_timer(turn)
        else:
            self._end_own_turn(turn)

    def _end_own_turn(self, turn: AcpTurn) -> None:
        if self._quiet_timer:
            self._quiet_timer.cancel()
        self.end_turn(turn, turn.failure, turn.usage(self.totals))

    def _failure(self, error: RpcError) -> Failure:
        return diagnose(self._profile.program, error_text(error), self._profile.login, _BY_CODE.get(error.code))

    def _read_stderr(self, data: bytes) -> None:
        if self.turn:
            self.turn.fail(self._profile.rate_limit(log=data.decode(errors="replace")))

    def _read_other_line(self, line: bytes) -> None:
        if self._profile.login_prompt and self._profile.login_prompt in line:
            said = "its login has ended, or the network is down"
            raise Refused(diagnose(self._profile.program, said, self._profile.login, Next.LOG_IN))
