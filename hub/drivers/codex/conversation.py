"""Opens or resumes a Codex thread, starts turns in it, and follows their notifications."""

import asyncio
import zlib

from hub import __version__
from hub.drivers.codex.requests import respond, steer, text_input
from hub.drivers.codex.thread import is_unrestricted, thread_settings
from hub.drivers.codex.turn import CodexTurn, failure_of
from hub.drivers.confinement import is_sandboxed
from hub.drivers.contract import Failure, Next, Prompt, SessionStarted, Setup
from hub.drivers.turns import Caller
from hub.drivers.warm import LONGEST_RETRY, Refused, WarmConversation, out_of_turns
from hub.drivers.wire import Wire
from hub.workspace.files import Json

_UNWANTED = ("item/commandExecution/outputDelta", "turn/diff/updated", "thread/status/changed")
_CAPABILITIES = {"experimentalApi": True, "optOutNotificationMethods": _UNWANTED}
_LOST = ("no rollout found", "invalid session id", "invalid thread id")


def _request(method: str, **params: object) -> Json:
    """For a kind of request of which one is open at a time, so that the method can serve as its id."""
    return {"id": method, "method": method, "params": params}


class CodexConversation(WarmConversation[CodexTurn]):
    def __init__(self, setup: Setup, wire: Wire) -> None:
        super().__init__(setup, wire)
        self._patches: dict[str, Json] = {}  # by item id, since a request for approval holds only that
        self._accepted: dict[str, object] = {}  # a turn that has yet to start -> the message that it is for

    async def greet(self) -> None:
        client = {"name": "clawmini", "version": __version__}
        await self._call("initialize", clientInfo=client, capabilities=_CAPABILITIES)
        self.wire.send({"method": "initialized"})
        self.wire.send(_request("model/list"))  # it may go to the network, so nothing waits for it
        unwanted: Json = {}
        if not is_unrestricted(self.setup):  # nothing holds the user's MCP servers to an access level
            unwanted = (await self._call("config/read", cwd=".")).get("config", {}).get("mcp_servers") or {}
        settings = thread_settings(self.setup, unwanted, await self._has_own_sandbox())
        if self.session_id:
            await self._call("thread/resume", threadId=self.session_id, excludeTurns=True, **settings)
        else:
            self.session_id = (await self._call("thread/start", **settings))["thread"]["id"]
        await self._renew_instructions(settings["developerInstructions"])

    async def _has_own_sandbox(self) -> bool:
        """It can't start on stock Ubuntu 24.04, in most containers, or inside the hub's as root."""
        setup = self.setup
        command = ["/bin/sh", "-c", ":"]
        try:
            ran = await self._call("command/exec", command=command, sandboxPolicy={"type": "readOnly"})
        except Refused as refusal:
            ran = {"exitCode": 1, "stderr": refusal.failure.reason}
        access = setup.agent.settings.access
        if ran["exitCode"] and setup.tools and access != "full" and not is_sandboxed(setup.agent, setup.traits):
            reason = (
                f'Codex can\'t be held to "{access}" access, because its sandbox does not start here '
                f"({ran['stderr'].strip()}). It needs user namespaces: see docs/guides/sandbox.md."
            )
            raise Refused(Failure(Next.GIVE_UP, reason))
        return not ran["exitCode"]

    async def _renew_instructions(self, text: str) -> None:
        """A resumed thread keeps the instructions that it began with, so changed ones are added to its history."""
        checksum = zlib.crc32(text.encode())
        if self.setup.session and self.totals.get("instructions") != checksum:
            content = [{"type": "input_text", "text": f"These replace your earlier developer instructions.\n\n{text}"}]
            item = {"type": "message", "role": "developer", "content": content}
            await self._call("thread/inject_items", threadId=self.session_id, items=[item])
        self.totals["instructions"] = checksum

    async def _call(self, method: str, **params: object) -> Json:
        reply = await self.call(method, _request(method, **params))
        if "error" in reply:
            raise _refused(reply["error"])
        result: Json = reply["result"]
        return result

    def send_prompt(self, prompt: Prompt, caller: Caller) -> None:
        request = _request("turn/start", threadId=self.session_id, input=text_input(prompt.render()))
        request["id"] = next(self.ids)
        if not self.setup.tools:  # with no environment there is nothing for a tool to act on
            request["params"]["environments"] = []
        caller.message_ids.add(request["id"])
        self.wire.send(request)

    def send_interrupt(self, turn: CodexTurn) -> None:
        self.wire.send(_request("turn/interrupt", threadId=self.session_id, turnId=turn.id))

    def read(self, message: Json) -> None:
        match message:
            case {"id": request_id, "method": _, "params": params}:
                patch = self._patches.get(params.get("itemId"), {})
                self.answer(request_id, respond(self.setup, self.router, message, patch), self._turn_of(params))
            case {"method": method, "params": params}:
                self._notified(method, params)
            case {"id": "model/list", "result": {"data": models}}:
                self.offered = [model["model"] for model in models]
            case {"id": message_id} if self.is_awaited(message_id):
                self._prompt_answered(message_id, message)
            case {"id": request_id}:
                self.replied(request_id, message)

    def _turn_of(self, params: Json) -> CodexTurn | None:
        """None for a sub-agent's turn, or for one that has ended and left a command running."""
        return self.turn if self.turn and params.get("turnId") == self.turn.id else None

    def _prompt_answered(self, message_id: object, reply: Json) -> None:
        """The reply names a new turn, or the running one that the prompt has joined. Its notifications may be ahead."""
        if "error" in reply:
            raise _refused(reply["error"])
        turn_id = reply["result"]["turn"]["id"]
        self._accepted[turn_id] = message_id
        turn = self.turn or self.last_turn
        if turn:
            self._take_accepted(turn)

    def _take_accepted(self, turn: CodexTurn) -> None:
        message_id = self._accepted.pop(turn.id, None)
        if self.is_awaited(message_id):
            turn.emit(SessionStarted(self.session_id))
            self.message_taken(message_id, turn)

    def _notified(self, method: str, params: Json) -> None:
        """A sub-agent's thread reports here too. Only its tools are shown."""
        match method, params:
            case "turn/started", {"threadId": self.session_id, "turn": started}:
                self.allow_interrupt(self._running(started["id"]))
            case "turn/completed", {"threadId": self.session_id, "turn": ended}:
                self._completed(self._running(ended["id"]), ended)
            case "thread/tokenUsage/updated", {"threadId": self.session_id, "tokenUsage": usage}:
                self.totals |= {key: usage["total"][key] for key in ("inputTokens", "outputTokens")}
            case "item/started", {"item": item}:
                self._item_started(item)
            case "item/completed", {"item": item}:
                self._patches.pop(item["id"], None)
            case "serverRequest/resolved", {"requestId": request_id}:
                self.withdraw(request_id)
            case "account/rateLimits/updated", {"rateLimits": limits} if self.turn:
                self.turn.note_limits(limits)
        turn = self._turn_of(params)
        if turn:
            self._turn_notified(turn, method, params)

    def _running(self, turn_id: str) -> CodexTurn:
        if self.turn and self.turn.id == turn_id:
            return self.turn
        if self.turn:  # another turn has taken its place
            self._completed(self.turn, {"status": "interrupted"})
        turn = self.begin_turn(CodexTurn(turn_id, self.totals))
        self._take_accepted(turn)
        return turn

    def _item_started(self, item: Json) -> None:
        if item["type"] == "fileChange":
            self._patches[item["id"]] = item
        if self.turn:
            self.turn.item_started(item)

    def _turn_notified(self, turn: CodexTurn, method: str, params: Json) -> None:
        match method, params:
            case "item/started", {"item": {"type": "agentMessage"}}:
                turn.passages.discard_draft()  # of a message that never completed, which the model has forgotten
            case "item/agentMessage/delta", {"delta": delta}:
                turn.passages.write(delta)
            case "item/completed", {"item": {"type": "agentMessage"} as item}:
                turn.passages.end_block(item["text"])
                turn.passages.end_passage()
                if item.get("questions"):
                    self.answer(item["id"], steer(self.router, params), turn)
            case "thread/tokenUsage/updated", {"tokenUsage": tokens}:  # once for each request to the model
                turn.tokens = tokens
                turn.steps += 1
                if turn.steps == self.setup.agent.settings.max_turns and turn.is_calling_tools:
                    self.stop_turn(turn, out_of_turns(self.setup))
            case "error", {"willRetry": True, "error": error}:
                turn.passages.discard_draft()
                failure = failure_of(error, turn.resets_at)
                # It waits as long as the server says, five times over, and does not tell how long that is.
                if failure.next is Next.WAIT_FOR_QUOTA and not turn.rate_limit_timer:
                    loop = asyncio.get_running_loop()
                    turn.rate_limit_timer = loop.call_later(LONGEST_RETRY, self.stop_turn, turn, failure)

    def _completed(self, turn: CodexTurn, ended: Json) -> None:
        turn.cancel_rate_limit_timer()
        failure = None
        if ended["status"] == "interrupted":
            failure = turn.failure
        elif ended["status"] == "failed":
            failure = failure_of(ended["error"], turn.resets_at)
        self.end_turn(turn, failure, turn.usage(self.totals))


def _refused(error: Json) -> Refused:
    if any(sign in error["message"] for sign in _LOST):
        return Refused(Failure(Next.NEW_SESSION, "Codex no longer has this session."))
    return Refused(Failure(Next.RETRY, f"Codex could not start: {error['message']}"))
