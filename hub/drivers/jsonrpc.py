"""JSON-RPC on the wire, which Codex and the Agent Client Protocol both speak. Either side may send requests."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable
from typing import Self

from hub import __version__
from hub.drivers.warm import MALFORMED, TurnT, WarmConversation
from hub.workspace.files import Json

CLIENT = {"name": "clawmini", "version": __version__}
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602

RequestId = int | str


class RpcError(Exception):
    def __init__(self, code: int, message: str, data: object = None) -> None:
        super().__init__(message)
        self.code = code
        self.data = data

    @classmethod
    def in_reply(cls, reply: Json) -> Self | None:
        match reply.get("error"):
            case None:
                return None
            case {"code": int(code), "message": str(text)} as error:
                return cls(code, text, error.get("data"))
            case other:
                return cls(0, str(other))


def message(**fields: object) -> Json:
    return {"jsonrpc": "2.0", **fields}


def result_in(reply: Json) -> Json:
    """Raises the reply's error, if it has one."""
    error = RpcError.in_reply(reply)
    if error:
        raise error
    result = reply.get("result")
    return result if isinstance(result, dict) else {}


class RpcConversation(WarmConversation[TurnT]):
    """Sorts what the CLI says into requests, notifications and replies. Every request gets an answer."""

    @abstractmethod
    def requested(self, request_id: RequestId, method: str, params: Json) -> None:
        """Calls `respond`, or raises RpcError."""

    @abstractmethod
    def notified(self, method: str, params: Json) -> None: ...

    @abstractmethod
    def answered(self, request_id: RequestId, reply: Json) -> None:
        """Takes each reply that no `request` waits for."""

    def read(self, received: Json) -> None:
        match received:
            case {"method": str(method), "id": int(request_id) | str(request_id)}:
                try:
                    self.requested(request_id, method, received.get("params") or {})
                except (RpcError, *MALFORMED) as error:
                    self.wire.send(self._error_reply(request_id, error))
            case {"method": str(method), "params": dict(params)}:
                self.notified(method, params)
            case {"id": int(request_id) | str(request_id)} if "method" not in received:
                if not self.replied(request_id, received):
                    self.answered(request_id, received)

    def respond(self, request_id: RequestId, result: Callable[[], Awaitable[Json]], turn: TurnT | None) -> None:
        """Sends the result when it is ready. `turn` is as for `answer`."""

        async def reply() -> Json:
            try:
                return message(id=request_id, result=await result())
            except (RpcError, *MALFORMED) as error:
                return self._error_reply(request_id, error)

        self.answer(request_id, reply(), turn)

    def send_request(self, method: str, **params: object) -> int:
        """Returns its id, with which its reply comes to `answered`."""
        request_id = next(self.ids)
        self.wire.send(message(id=request_id, method=method, params=params))
        return request_id

    async def request(self, method: str, **params: object) -> Json:
        """Returns the result, or raises RpcError."""
        request_id = next(self.ids)
        return result_in(await self.call(request_id, message(id=request_id, method=method, params=params)))

    async def request_if_alive(self, method: str, **params: object) -> Json:
        """An error, or a process that has ended or does not answer, gives an empty result."""
        request_id = next(self.ids)
        reply = await self.call_if_alive(request_id, message(id=request_id, method=method, params=params))
        return {} if RpcError.in_reply(reply) else result_in(reply)

    def _error_reply(self, request_id: RequestId, error: Exception) -> Json:
        if isinstance(error, RpcError):
            return message(id=request_id, error={"code": error.code, "message": str(error)})
        self.note_malformed(error)
        return message(id=request_id, error={"code": INVALID_PARAMS, "message": "Invalid params"})
