"""Sends Claude Code a prompt, and follows its events to the result."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from hub.drivers.claude.requests import respond, subject
from hub.drivers.contract import Failure, Listener, Next, Prompt, RunResult, SessionStarted, Text, Tool, Usage
from hub.drivers.warm import PATIENCE, Refused, WarmConversation, cost_of_turn, out_of_turns, system_prompt
from hub.drivers.wire import defuse, title
from hub.workspace.files import Json

RETRIES = 2  # of a refused request, before the turn is stopped: alone, it would go on for minutes
LOG_IN = "Claude Code is not logged in. Run `claude auth login` on the hub's machine."
_INPUT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def _control(subtype: str, **fields: object) -> Json:
    return {"type": "control_request", "request_id": subtype, "request": {"subtype": subtype, **fields}}


@dataclass
class _Turn:
    listener: Listener
    said: str = ""
    model: str = ""
    context_tokens: int | None = None
    error: str = ""  # Claude Code's name for the kind of the last API error
    resets_at: datetime | None = None
    cut_short: Failure | None = None


class ClaudeConversation(WarmConversation):
    async def greet(self) -> None:
        self.wire.send(_control("initialize", appendSystemPrompt=system_prompt(self.setup)))
        while (message := await self.wire.receive()).get("type") not in ("control_response", "result"):
            pass
        if message["type"] == "result":
            raise Refused(self._failure(message, "", None))
        self.offered = [model["value"] for model in message["response"].get("response", {}).get("models", [])]

    async def converse(self, prompt: Prompt, listener: Listener) -> RunResult:
        self.wire.send({"type": "user", "message": {"role": "user", "content": prompt.render(defuse)}})
        turn = _Turn(listener)
        while (message := await self.wire.receive()).get("type") != "result":
            self._follow(turn, message)
        return self._result(turn, message)

    def _follow(self, turn: _Turn, message: Json) -> None:
        match message:
            case {"type": "system", "subtype": "init", "session_id": session_id}:
                turn.listener.emit(SessionStarted(session_id))
                self.under_way(_control("interrupt"))
            case {"type": "stream_event", "parent_tool_use_id": None, "event": event}:
                self._stream(turn, event)
            case {"type": "assistant"}:
                self._assistant(turn, message)
            case {"type": "control_request", "request_id": request_id}:
                self.wire.answer(request_id, respond(self.setup, turn.listener, message))
            case {"type": "control_cancel_request", "request_id": request_id}:
                self.wire.withdraw(request_id)
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": instant}}:
                turn.resets_at = datetime.fromtimestamp(instant, UTC)
            case {"type": "system", "subtype": "api_retry", "error": "rate_limit" | "authentication_failed"}:
                self._retrying(turn, message)

    def _stream(self, turn: _Turn, event: Json) -> None:
        match event:
            case {"type": "content_block_start", "content_block": {"type": "text"}} if turn.said:
                turn.said = ""
                turn.listener.emit(Text("\n\n"))
            case {"delta": {"type": "text_delta", "text": text}}:
                turn.said += text
                turn.listener.emit(Text(text))

    def _assistant(self, turn: _Turn, message: Json) -> None:
        body, turn.error = message["message"], message.get("error", "")
        for block in body["content"]:
            if block["type"] == "tool_use":
                turn.listener.emit(Tool(title(block["name"], subject(block["input"]))))
        if not message.get("parent_tool_use_id") and (size := _input_tokens(body.get("usage", {}))):
            turn.model, turn.context_tokens = body["model"], size

    def _retrying(self, turn: _Turn, retry: Json) -> None:
        delay = retry["retry_delay_ms"] / 1000
        if retry["attempt"] < RETRIES and delay <= PATIENCE:
            return
        if retry["error"] == "authentication_failed":
            turn.cut_short = Failure(Next.LOG_IN, LOG_IN)
        else:
            resets_at = turn.resets_at or (datetime.now(UTC) + timedelta(seconds=delay) if delay > PATIENCE else None)
            turn.cut_short = Failure(Next.WAIT_FOR_QUOTA, "Claude Code has hit a rate limit.", resets_at)
        self.stop_turn()

    def _result(self, turn: _Turn, result: Json) -> RunResult:
        failure, text = None, result.get("result") or ""
        if result.get("terminal_reason", "").startswith("aborted"):
            failure, text = turn.cut_short, turn.said
        elif result["is_error"]:  # `subtype` says "success" even then
            failure, text = self._failure(result, turn.error, turn.resets_at), turn.said
        usage = self._usage(turn, result)
        return RunResult(text, failure, usage, dict(self.totals), self.wire.program, exit_code=int(bool(failure)))

    def _usage(self, turn: _Turn, result: Json) -> Usage:
        cost = cost_of_turn(self.totals, result["total_cost_usd"])
        if (exact := result.get("model_usage_since_last_result")) is not None:
            cost = sum(model["costUSD"] for model in exact.values())
        windows = {name.partition("[")[0]: model.get("contextWindow") for name, model in result["modelUsage"].items()}
        tokens = _input_tokens(result["usage"]), result["usage"]["output_tokens"]
        return Usage(*tokens, cost, turn.context_tokens, windows.get(turn.model))

    def _failure(self, result: Json, error: str, resets_at: datetime | None) -> Failure:
        said = result.get("result") or " ".join(result.get("errors", [])) or result["subtype"]
        status = result.get("api_error_status") or 0
        if result["subtype"] == "error_max_turns":
            return out_of_turns(self.setup)
        if "No conversation found" in said or "requires a valid session" in said:
            return Failure(Next.NEW_SESSION, "Claude Code no longer has this session.")
        if error == "authentication_failed":
            return Failure(Next.LOG_IN, f"{LOG_IN} It said: {said}")
        if error in ("rate_limit", "billing_error"):
            return Failure(Next.WAIT_FOR_QUOTA, f"Claude Code is out of quota: {said}", resets_at)
        return Failure(Next.GIVE_UP if 400 <= status < 500 else Next.RETRY, f"Claude Code failed: {said}")


def _input_tokens(usage: Json) -> int:
    return sum(usage.get(key) or 0 for key in _INPUT)
