"""One session with an ACP agent, on a process that outlives its turns."""

import asyncio
import logging
import zlib
from dataclasses import replace

from acp import RequestError
from acp.schema import ToolCallUpdate
from pydantic import ValidationError

from hub.drivers.acp.permissions import decide
from hub.drivers.acp.profile import Profile, briefing
from hub.drivers.acp.session import AUTH_REQUIRED, AcpSession, error_text
from hub.drivers.acp.turn import AcpTurn
from hub.drivers.contract import CliCommand, Decision, Failure, Next, Part, Prompt, SessionStarted, Setup
from hub.drivers.diagnosis import diagnose
from hub.drivers.pictures import picture_blocks
from hub.drivers.translation import Refused, refusal
from hub.drivers.turns import Caller
from hub.drivers.warm import WarmConversation
from hub.drivers.wire import Wire, defuse
from hub.workspace.files import Json

QUIET = 2.0  # seconds of silence that end a turn which the agent began. The protocol marks no end for one
_CANCEL_AGAIN = 2.0  # seconds; an agent that has not yet begun the turn drops a cancellation
_BY_CODE = {AUTH_REQUIRED: Next.LOG_IN, 401: Next.LOG_IN, 429: Next.WAIT_FOR_QUOTA}
_STOP_REASONS = {
    "max_tokens": "The model ran out of tokens before it finished. If the conversation is too long, send /new.",
    "max_turn_requests": "The agent stopped itself: it took too many steps, or was going in circles.",
    "refusal": "The model refused to answer.",
}
_RECALL = Part("[You were interrupted while answering this:]"), Part("[The new message:]")

log = logging.getLogger(__name__)


def _message(**fields: object) -> Json:
    return {"jsonrpc": "2.0", **fields}


def _cancelled(request_id: object) -> Json:
    return _message(id=request_id, result={"outcome": {"outcome": "cancelled"}})


def _defuse(text: str) -> str:
    """Gemini CLI also takes "$memory" for a command."""
    return defuse(f"\\{text}" if text.lstrip().startswith("$") else text)


def _error_of(reply: Json) -> RequestError:
    error = reply["error"]
    return RequestError(error["code"], error["message"], error.get("data"))


class AcpConversation(WarmConversation[AcpTurn]):
    """Updates name no prompt, so all that comes between a prompt and the reply with its id belongs to it."""

    def __init__(self, setup: Setup, profile: Profile, wire: Wire) -> None:
        super().__init__(setup, wire)
        self._profile = profile
        self._session = AcpSession(setup, profile, self._call)
        self._forgotten: tuple[Part, ...] = ()
        self._quiet_timer: asyncio.TimerHandle | None = None
        wire.on_stderr = self._logged
        wire.on_other_line = self._printed

    async def greet(self) -> None:
        try:
            offered = await self._session.establish(self.needs_defaults)
        except RequestError as error:
            raise Refused(self._typed(error)) from error
        self.offered = replace(offered, commands=self.offered.commands)

    async def _call(self, method: str, params: Json) -> Json:
        request_id = next(self.ids)
        reply = await self.call(request_id, _message(id=request_id, method=method, params=params))
        if reply.get("error"):
            raise _error_of(reply)
        return reply.get("result") or {}

    def send_prompt(self, prompt: Prompt, caller: Caller) -> None:
        if self.turn:
            self._end_own_turn(self.turn)
        turn = self._begin()
        turn.is_own = False
        turn.prompt = self._recalled(prompt)
        if not self.session_id:
            self.session_id = self._session.id
            turn.emit(SessionStarted(self.session_id))
        prompt_id = self._send_message(turn, self._text(turn), prompt)
        caller.message_ids.add(prompt_id)
        self.message_taken(prompt_id, turn)

    def send_steer(self, prompt: Prompt, turn: AcpTurn) -> int | None:
        """One at a time, since the notice that one was taken names none."""
        return self._send_message(turn, prompt.render(_defuse), prompt) if turn.is_steerable else None

    def _send_message(self, turn: AcpTurn, text: str, pictured: Prompt | None = None) -> int:
        images = picture_blocks(pictured) if pictured and self._session.takes_pictures else []
        params = {"sessionId": self.session_id, "prompt": [{"type": "text", "text": text}, *images]}
        prompt_id = next(self.ids)
        self.wire.send(_message(id=prompt_id, method="session/prompt", params=params))
        turn.open_prompt_ids.append(prompt_id)
        turn.is_steerable = False
        return prompt_id

    def _begin(self) -> AcpTurn:
        turn = self.begin_turn(AcpTurn(self.setup, self._profile, self.stop_turn))
        self.allow_interrupt(turn)
        return turn

    def _recalled(self, prompt: Prompt) -> Prompt:
        """A correction means nothing without the message that it interrupted."""
        if prompt.command:  # which has to come first
            return prompt
        lost = [part for part in self._forgotten if part not in (*prompt.parts, *_RECALL)]
        self._forgotten = ()
        return Prompt((_RECALL[0], *lost, _RECALL[1], *prompt.parts)) if lost else prompt

    def _text(self, turn: AcpTurn) -> str:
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
        self.wire.send(_message(method="session/cancel", params={"sessionId": self._session.id}))
        for request_id in self.wire.open_requests:
            self.withdraw(request_id)
        asyncio.get_running_loop().call_later(_CANCEL_AGAIN, self.send_interrupt, turn)

    def withdraw(self, request_id: object) -> None:
        """The protocol wants an answer to every request."""
        if request_id in self.wire.open_requests:
            super().withdraw(request_id)
            self.wire.send(_cancelled(request_id))

    def read(self, message: Json) -> None:
        match message:
            case {"method": "session/update", "params": {"update": {"availableCommands": list(commands)}}}:
                listed = (CliCommand(one["name"], one.get("description", "")) for one in commands)
                self.offered = replace(self.offered, commands=tuple(one for one in listed if " " not in one.name))
            case {"method": "_clawmini/message_taken", "params": {"sessionId": self._session.id}} if self.turn:
                self.turn.is_steerable = not self.turn.is_own
                for message_id in self.steer_ids:
                    self.steer_taken(message_id, self.turn)
            case {"method": "session/update", "params": {"sessionId": self._session.id, "update": update}}:
                self._updated(update)
            case {"method": "session/request_permission", "id": request_id, "params": request}:
                self._permission_requested(request_id, request)
            case {"method": "$/cancel_request", "params": {"requestId": request_id}}:
                self.withdraw(request_id)
            case {"method": method, "id": request_id}:
                self.wire.send(_message(id=request_id, error=RequestError.method_not_found(method).to_error_obj()))
            case {"id": int(request_id)} if self.turn and request_id in self.turn.open_prompt_ids:
                self._prompt_answered(self.turn, message)
            case {"id": int(request_id)}:
                self.replied(request_id, message)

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
        try:
            if turn:
                turn.update(update)
        except (KeyError, ValidationError):
            log.warning("`%s` described a tool call in a way that is not understood.", self.wire.program)

    def _permission_requested(self, request_id: object, request: Json) -> None:
        turn = self._running()
        try:
            call = turn.call(request["toolCall"]) if turn else None
        except (KeyError, ValidationError):
            self.wire.send(_message(id=request_id, error=RequestError.invalid_params().to_error_obj()))
            return
        if not turn or not call or turn.is_stopping:
            self.wire.send(_cancelled(request_id))
            return
        turn.passages.end_passage()
        # The agent's own turn is ended by the next prompt, which must not cancel what it has asked.
        self.answer(request_id, self._decide(turn, request_id, request, call), None if turn.is_own else turn)

    async def _decide(self, turn: AcpTurn, request_id: object, request: Json, call: ToolCallUpdate) -> Json:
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
        for option in request["options"]:
            if option["kind"] == kind:
                outcome = {"outcome": "selected", "optionId": option["optionId"]}
                return _message(id=request_id, result={"outcome": outcome})
        return _cancelled(request_id)

    def _prompt_answered(self, turn: AcpTurn, reply: Json) -> None:
        turn.open_prompt_ids.remove(reply["id"])
        if reply["id"] in self.steer_ids:
            self.steer_dropped(reply["id"])
        if turn.open_prompt_ids:  # the last reply speaks for all that have joined the turn
            return
        response = reply.get("result") or {}
        turn.count_tokens(response)
        failure = None
        if turn.is_stopping:
            failure = turn.failure
        elif reply.get("error"):
            failure = self._typed(_error_of(reply))
        elif response.get("stopReason") in _STOP_REASONS:
            failure = Failure(Next.GIVE_UP, _STOP_REASONS[response["stopReason"]])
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

    def _typed(self, error: RequestError) -> Failure:
        return diagnose(self._profile.program, error_text(error), self._profile.login, _BY_CODE.get(error.code))

    def _logged(self, data: bytes) -> None:
        if self.turn:
            self.turn.fail(self._profile.rate_limit(log=data.decode(errors="replace")))

    def _printed(self, line: bytes) -> None:
        if self._profile.login_prompt and self._profile.login_prompt in line:
            said = "its login has ended, or the network is down"
            raise Refused(diagnose(self._profile.program, said, self._profile.login, Next.LOG_IN))
