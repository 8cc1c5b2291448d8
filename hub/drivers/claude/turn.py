"""What is known of one Claude Code turn, and how its failures are typed."""

from hub.drivers.claude.requests import subject
from hub.drivers.contract import Failure, Next, Quota, QuotaWindow, Setup, Usage
from hub.drivers.diagnosis import bad_history
from hub.drivers.translation import cost_of_turn, instant, out_of_turns, text_of
from hub.drivers.turns import CliTurn
from hub.workspace.files import Json

LOG_IN = "Claude Code is not logged in. Run `claude auth login` on the hub's machine."
_INPUT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_SYNTHETIC = "<synthetic>"  # the "model" of a message that Claude Code wrote: an API error, or a command's output
_WINDOWS = {"five_hour": "5-hour", "seven_day": "weekly"}


class ClaudeTurn(CliTurn):
    def __init__(self) -> None:
        super().__init__()
        self.session_id: str | None = None
        self.has_model_text = False
        self.model = ""
        self.context_tokens: int | None = None
        self.error = ""  # Claude Code's name for the kind of the last API error

    def read_stream(self, event: Json) -> None:
        match event:
            case {"type": "message_start"}:
                self.passages.discard_draft()  # of a response that broke off
            case {"delta": {"type": "text_delta", "text": text}}:
                self.passages.write(text)
            case {"delta": {"stop_reason": "max_tokens"}}:  # the model is told to go on from there
                self.passages.continue_block()
            case {"delta": {"stop_reason": str()}}:
                self.passages.end_passage()

    def read_blocks(self, message: Json) -> None:
        """Each finished block of a response comes as a message. Of a sub-agent's, only the tools are shown."""
        body = message["message"]
        is_main = not message.get("parent_tool_use_id")
        if is_main:
            self.error = message.get("error", "")
        if message.get("error") or body.get("model") == _SYNTHETIC:
            return
        for block in body["content"]:
            if block["type"] == "text" and is_main:
                self.has_model_text = True
                self.passages.end_block(block["text"])
            elif block["type"] == "tool_use":
                if is_main:
                    self.passages.end_passage()
                if block["name"] != "TodoWrite":
                    self.tool_started(block.get("id", ""), block["name"], subject(block["input"]))
        size = _input_tokens(body.get("usage", {}))
        if is_main and size:
            self.model = body["model"]
            self.context_tokens = size

    def read_tool_results(self, blocks: list[Json]) -> None:
        for block in blocks:
            if block["type"] == "tool_result":
                self.tool_ended(block["tool_use_id"], bool(block.get("is_error")), text_of(block.get("content")))

    def read_limits(self, limits: Json) -> None:
        if limits.get("status") == "rejected":
            self.resets_at = instant(limits.get("resetsAt"))
        windows = [
            QuotaWindow(_WINDOWS.get(name, name), min(window["utilization"], 1), instant(window.get("resetsAt")))
            for name, window in (limits.get("unifiedWindows") or {}).items()
            if window and window.get("utilization") is not None
        ]
        if windows:
            self.emit(Quota(tuple(windows)))

    def usage(self, result: Json, totals: dict[str, float]) -> Usage:
        cost = cost_of_turn(totals, result["total_cost_usd"])
        exact = result.get("model_usage_since_last_result")
        if exact is not None:
            cost = sum(model["costUSD"] for model in exact.values())
        windows = {name.partition("[")[0]: model.get("contextWindow") for name, model in result["modelUsage"].items()}
        usage = result["usage"]
        return Usage(_input_tokens(usage), usage["output_tokens"], cost, self.context_tokens, windows.get(self.model))

    def failure_in(self, result: Json, setup: Setup) -> Failure:
        said = result.get("result") or " ".join(result.get("errors", [])) or result["subtype"]
        status = result.get("api_error_status") or 0
        if result["subtype"] == "error_max_turns":
            return out_of_turns(setup)
        if "No conversation found" in said or "requires a valid session" in said:
            return Failure(Next.NEW_SESSION, "Claude Code no longer has this session.")
        if self.error == "authentication_failed":
            return Failure(Next.LOG_IN, f"{LOG_IN} It said: {said}")
        if self.error in ("rate_limit", "billing_error"):
            return Failure(Next.WAIT_FOR_QUOTA, f"Claude Code is out of quota: {said}", self.resets_at)
        next_step = Next.GIVE_UP if 400 <= status < 500 else Next.RETRY
        return bad_history(said) or Failure(next_step, f"Claude Code failed: {said}")


def _input_tokens(usage: Json) -> int:
    return sum(usage.get(key) or 0 for key in _INPUT)
