"""Opens or resumes a Codex thread, starts turns in it, and follows their notifications."""

import asyncio
import zlib

from hub import __version__
from hub.drivers.codex.requests import respond, steer, text_input
from hub.drivers.codex.thread import is_unrestricted, thread_settings
from hub.drivers.codex.turn import Turn, failure_of
from hub.drivers.confinement import is_sandboxed
from hub.drivers.contract import Failure, Listener, Next, Prompt, RunResult, SessionStarted, Usage
from hub.drivers.warm import PATIENCE, Refused, WarmConversation, out_of_turns
from hub.workspace.files import Json

# A command left running goes on printing between turns, when nobody reads.
_UNWANTED = ("item/commandExecution/outputDelta", "turn/diff/updated", "thread/status/changed")
_CAPABILITIES = {"experimentalApi": True, "optOutNotificationMethods": _UNWANTED}
_LOST = ("no rollout found", "invalid session id", "invalid thread id")


def _request(method: str, **params: object) -> Json:
    """One request of a kind is open at a time, so the method serves as its id."""
    return {"id": method, "method": method, "params": params}


class CodexConversation(WarmConversation):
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
        setup, command = self.setup, ["/bin/sh", "-c", ":"]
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

    async def _receive(self) -> Json:
        message = await self.wire.receive()
        match message:
            case {"id": "model/list", "result": {"data": models}}:
                self.offered = [model["model"] for model in models]
            case {"method": "thread/tokenUsage/updated", "params": {"threadId": self.session_id, "tokenUsage": usage}}:
                self.totals |= {key: usage["total"][key] for key in ("inputTokens", "outputTokens")}
        return message

    async def _call(self, method: str, **params: object) -> Json:
        self.wire.send(_request(method, **params))
        while (message := await self._receive()).get("id") != method:
            pass
        if "error" in message:
            raise _refused(message["error"])
        result: Json = message["result"]
        return result

    async def converse(self, prompt: Prompt, listener: Listener) -> RunResult:
        # With no environment there is nothing for a tool to act on.
        bare: Json = {} if self.setup.tools else {"environments": []}
        self.wire.send(_request("turn/start", threadId=self.session_id, input=text_input(prompt.render()), **bare))
        turn = Turn(listener, dict(self.totals))
        try:
            return await self._until_done(turn)
        finally:
            turn.unlimited()

    async def _until_done(self, turn: Turn) -> RunResult:
        while True:
            match message := await self._receive():
                case {"id": "turn/start", "error": error}:
                    raise _refused(error)
                case {"id": request_id, "method": _, "params": params}:
                    item = turn.items.get(params.get("itemId"), {})
                    self.wire.answer(request_id, respond(self.setup, turn.listener, message, item))
                case {"method": "turn/completed", "params": {"turn": {"id": turn.id} as ended}}:
                    return self._result(turn, ended)
                case {"method": method, "params": params}:
                    self._follow(turn, method, params)

    def _follow(self, turn: Turn, method: str, params: Json) -> None:
        """A sub-agent's thread reports here too. Only its tools are shown."""
        match method:
            case "turn/started" if params["threadId"] == self.session_id:
                turn.id, turn.before = params["turn"]["id"], dict(self.totals)
                turn.listener.emit(SessionStarted(self.session_id))
                self.under_way(_request("turn/interrupt", threadId=self.session_id, turnId=turn.id))
            case "item/started":
                turn.begin(params["item"])
            case "serverRequest/resolved":
                self.wire.withdraw(params["requestId"])
            case "account/rateLimits/updated":
                turn.note_limits(params["rateLimits"])
        if turn.id and params.get("turnId") == turn.id:
            self._follow_own(turn, method, params)

    def _follow_own(self, turn: Turn, method: str, params: Json) -> None:
        match method, params:
            case "item/completed", {"item": {"type": "agentMessage", "delivery": "async"} as item}:
                turn.asides.append(item["text"])
                if item.get("questions"):
                    self.wire.answer(item["id"], steer(turn.listener, params))
            case "item/started", {"item": {"type": "agentMessage"} as item} if not item.get("delivery"):
                turn.new_paragraph()
            case "item/agentMessage/delta", {"delta": delta}:
                turn.say(delta)
            case "item/completed", {"item": {"type": "agentMessage", "text": text}}:
                turn.said = text
            case "thread/tokenUsage/updated", {"tokenUsage": tokens}:  # once for each request to the model
                turn.tokens, turn.steps = tokens, turn.steps + 1
                if turn.steps == self.setup.agent.settings.max_turns and turn.is_working:
                    self._cut(turn, out_of_turns(self.setup))
            case "error", {"willRetry": True, "error": error} if not turn.limited:
                # It waits as long as the server says, five times over, and does not tell how long that is.
                if (failure := failure_of(error, turn.resets_at)).next is Next.WAIT_FOR_QUOTA:
                    turn.limited = asyncio.get_running_loop().call_later(PATIENCE, self._cut, turn, failure)

    def _cut(self, turn: Turn, failure: Failure) -> None:
        turn.cut_short = failure
        self.stop_turn()

    def _result(self, turn: Turn, ended: Json) -> RunResult:
        failure = turn.cut_short if ended["status"] == "interrupted" else None
        if ended["status"] == "failed":
            failure = failure_of(ended["error"], turn.resets_at)
        read, written = (int(self.totals.get(k, 0) - turn.before.get(k, 0)) for k in ("inputTokens", "outputTokens"))
        size, window = turn.tokens.get("last", {}).get("totalTokens"), turn.tokens.get("modelContextWindow")
        usage = Usage(read, written, None, size, window)
        return RunResult(
            turn.answer, failure, usage, dict(self.totals), self.wire.command, exit_code=int(bool(failure))
        )


def _refused(error: Json) -> Refused:
    if any(sign in error["message"] for sign in _LOST):
        return Refused(Failure(Next.NEW_SESSION, "Codex no longer has this session."))
    return Refused(Failure(Next.RETRY, f"Codex could not start: {error['message']}"))
