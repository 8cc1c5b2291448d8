"""One session with an ACP agent, on a process that outlives its turns."""

import asyncio
import contextlib
import zlib
from typing import Any

from acp import RequestError
from acp.connection import Connection

from hub.drivers.acp.permissions import allows
from hub.drivers.acp.profile import Profile, briefing
from hub.drivers.acp.session import AUTH_REQUIRED, AcpSession, error_text
from hub.drivers.acp.turn import Turn
from hub.drivers.contract import Failure, Listener, Next, Part, Prompt, RunResult, SessionStarted, Setup
from hub.drivers.diagnosis import diagnose
from hub.drivers.warm import Refused, WarmConversation
from hub.drivers.wire import Died, Wire, defuse
from hub.runtime.errors import ClawError
from hub.workspace.files import Json

_BY_CODE = {AUTH_REQUIRED: Next.LOG_IN, 401: Next.LOG_IN, 429: Next.WAIT_FOR_QUOTA}
_RECALL = Part("[You were interrupted while answering this:]"), Part("[The new message:]")
_PATIENCE = 2.0  # seconds for a cancelled turn to end, before it is cancelled again


class _Transport:
    """A `Wire` as the protocol's library wants it."""

    def __init__(self, wire: Wire) -> None:
        self._wire, self.close = wire, wire.close
        self.fault: Exception = Died()

    async def send(self, message: Json) -> None:
        self._wire.send(message)

    async def receive(self) -> Json | None:
        try:
            return await self._wire.receive()
        except (ClawError, Died, Refused) as error:
            self.fault = error
            return None


class AcpConversation(WarmConversation):
    def __init__(self, setup: Setup, profile: Profile, wire: Wire) -> None:
        super().__init__(setup, wire)
        self._profile, self._transport = profile, _Transport(wire)
        self._connection = Connection(self._handle, self._transport)
        self._session = AcpSession(setup, profile, self._connection, self.session_id)
        self._turn: Turn | None = None  # updates at any other time, such as a replayed history, are dropped
        self._briefed = False
        self._forgotten: tuple[Part, ...] = ()
        wire.on_stderr, wire.on_other_line = self._logged, self._printed

    async def greet(self) -> None:
        try:
            self.offered = await self._session.establish(self.totals)
        except RequestError as error:
            raise Refused(self._typed(error)) from error
        except ConnectionError as error:
            raise self._transport.fault from error

    async def converse(self, prompt: Prompt, listener: Listener) -> RunResult:
        if not self.session_id:
            self.session_id = self._session.id
            listener.emit(SessionStarted(self.session_id))
        prompt = self._recalled(prompt)
        request = {"sessionId": self.session_id, "prompt": [{"type": "text", "text": self._text(prompt)}]}
        turn = self._turn = Turn(self.setup, self._profile, listener)
        if self._interrupted:
            turn.stopping.set()
        cancelling = asyncio.create_task(self._cancel_once_stopped(turn))
        response: Json = {}
        try:
            response = await self._connection.send_request("session/prompt", request) or {}
            turn.end(response)
        except RequestError as error:
            turn.give_up(self._typed(error))
        except ConnectionError as error:
            raise self._transport.fault from error
        finally:
            self._turn = None
            cancelling.cancel()
            if turn.stopping.is_set() and self._briefed:  # the agent may have dropped that message
                self.totals.pop("briefing", None)
            if self._interrupted and self._profile.forgets_interrupted:
                self._forgotten = prompt.parts
            turn.stopping.set()  # no question to the owner outlives its turn
        usage, code = turn.usage(response, self.totals), int(bool(turn.failure))
        return RunResult(turn.text, turn.failure, usage, dict(self.totals), self.wire.command, code)

    def _recalled(self, prompt: Prompt) -> Prompt:
        """A correction means nothing without the message that it interrupted."""
        lost, self._forgotten = [part for part in self._forgotten if part not in (*prompt.parts, *_RECALL)], ()
        return Prompt((_RECALL[0], *lost, _RECALL[1], *prompt.parts)) if lost else prompt

    def _text(self, prompt: Prompt) -> str:
        # Gemini CLI also takes "$memory" for a command.
        text = prompt.render(lambda part: defuse(f"\\{part}" if part.lstrip().startswith("$") else part))
        told = "" if self._profile.takes_system_prompt or text.startswith("/") else briefing(self.setup)
        self._briefed = bool(told) and self.totals.get("briefing") != zlib.crc32(told.encode())
        if not self._briefed:
            return text
        self.totals["briefing"] = zlib.crc32(told.encode())
        return f"<instructions>\n{told}\n</instructions>\n\n{text}"

    def _typed(self, error: RequestError) -> Failure:
        return diagnose(self._profile.program, error_text(error), self._profile.login, _BY_CODE.get(error.code))

    async def _cancel_once_stopped(self, turn: Turn) -> None:
        await turn.stopping.wait()
        with contextlib.suppress(ConnectionError):
            while True:  # an agent that has not yet begun the turn drops the cancellation
                await self._connection.send_notification("session/cancel", {"sessionId": self._session.id})
                await asyncio.sleep(_PATIENCE)

    def _logged(self, data: bytes) -> None:
        if self._turn:
            self._turn.give_up(self._profile.rate_limit(log=data.decode(errors="replace")))

    def _printed(self, line: bytes) -> None:
        if self._profile.login_prompt and self._profile.login_prompt in line:
            said = "its login has ended, or the network is down"
            raise Refused(diagnose(self._profile.program, said, self._profile.login, Next.LOG_IN))

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        turn = self._turn
        if method == "session/request_permission":
            return {"outcome": await self._decide(turn, params) if turn else {"outcome": "cancelled"}}
        if not is_notification:
            raise RequestError.method_not_found(method)
        if turn and method == "session/update" and params["sessionId"] == self._session.id:
            turn.update(params["update"])
        return None

    async def _decide(self, turn: Turn, request: Json) -> Json:
        call = turn.call(request["toolCall"])
        deciding = asyncio.create_task(allows(self.setup, self._profile, call, turn.listener))
        stopping = asyncio.create_task(turn.stopping.wait())
        try:
            await asyncio.wait([deciding, stopping], return_when=asyncio.FIRST_COMPLETED)
        finally:
            deciding.cancel()
            stopping.cancel()
        # Never "always": the agent would write that into its own settings, and stop asking.
        kind = None if turn.stopping.is_set() else "allow_once" if deciding.result() else "reject_once"
        chosen = [option["optionId"] for option in request["options"] if option["kind"] == kind]
        return {"outcome": "selected", "optionId": chosen[0]} if chosen else {"outcome": "cancelled"}

    def stop_turn(self) -> None:
        super().stop_turn()
        if self._turn:
            self._turn.stopping.set()

    async def close(self) -> None:
        await self._connection.close()
        await super().close()
