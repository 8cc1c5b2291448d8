"""Sends Claude Code prompts, and follows its events to each result."""

import uuid
from datetime import UTC, datetime, timedelta

from hub.drivers.claude.planning import CANCELLED, HOOKS, PlanMode
from hub.drivers.claude.requests import Responder, success
from hub.drivers.claude.turn import LOG_IN, ClaudeTurn
from hub.drivers.contract import BackgroundTask, CliCommand, Failure, Next, Offer, Prompt, SessionStarted, Setup
from hub.drivers.pictures import pictures
from hub.drivers.translation import COMPACTED, Refused, checklist, defuse, system_prompt, unknown_effort, variable
from hub.drivers.turns import Caller
from hub.drivers.warm import LONGEST_RETRY, OUTPUT_TAIL, WarmConversation
from hub.drivers.wire import Wire
from hub.workspace.files import Json

RETRIES = 2  # of a refused request, before the turn is stopped: alone, it would go on for minutes
# These need a terminal or a tool that is off, or would change what the hub sets.
_UNFIT_COMMANDS = {"doctor", "color", "focus", "reload-plugins", "heapdump", "model", "effort", "loop", "list-agents"}
_UNFIT_COMMANDS |= {"auto-mode-setup", "deep-research", "workflow-authoring", "workflow-launch-exec"}


class ClaudeConversation(WarmConversation[ClaudeTurn]):
    def __init__(self, setup: Setup, wire: Wire) -> None:
        super().__init__(setup, wire)
        self._names_messages = False
        self._plan_mode = PlanMode(setup)
        self._responder = Responder(setup, self.router, self._plan_mode, self._call_if_alive)
        self._tasks: dict[str, str] = {}  # in the background: the title by the id

    @property
    def shown_command(self) -> str:
        return self.wire.program  # the rest is pages of settings

    async def greet(self) -> None:
        settings = self.setup.agent.settings
        # With `perTaskStopAffordance`, an interrupt spares its background sub-agents as it does its commands.
        hello = {"appendSystemPrompt": system_prompt(self.setup), "hooks": HOOKS, "perTaskStopAffordance": True}
        self.offered = _offer(await self._call("initialize", **hello), settings.model)
        if self.needs_defaults and not settings.model:
            configured = (await self._call("get_settings")).get("effective", {}).get("model")
            await self._call("set_model", model=variable(settings, "ANTHROPIC_MODEL", configured or "default"))
        if settings.effort and (await self._call("get_settings")).get("applied", {}).get("effort") != settings.effort:
            raise unknown_effort(self.setup, () if settings.effort in self.offered.efforts else self.offered.efforts)

    def _control(self, subtype: str, **fields: object) -> Json:
        request = {"subtype": subtype, **fields}
        return {"type": "control_request", "request_id": str(next(self.ids)), "request": request}

    async def _call(self, subtype: str, **fields: object) -> Json:
        request = self._control(subtype, **fields)
        return (await self.call(request["request_id"], request)).get("response") or {}

    async def _call_if_alive(self, subtype: str, **fields: object) -> Json:
        request = self._control(subtype, **fields)
        return (await self.call_if_alive(request["request_id"], request)).get("response") or {}

    async def background(self) -> tuple[BackgroundTask, ...]:
        tasks = []
        for task_id, description in self._tasks.items():
            output = (await self._call_if_alive("get_task_output", task_id=task_id)).get("output", "")
            tasks.append(BackgroundTask(task_id, description, output[-OUTPUT_TAIL:]))
        return tuple(task for task in tasks if task.id in self._tasks and self.alive)

    async def stop_background(self, task_id: str) -> None:
        await self._call_if_alive("stop_task", task_id=task_id)

    def send_prompt(self, prompt: Prompt, caller: Caller) -> None:
        caller.message_ids.add(self._send_message(prompt))

    def send_steer(self, prompt: Prompt, turn: ClaudeTurn) -> str | None:
        return self._send_message(prompt) if self._names_messages else None

    def _send_message(self, prompt: Prompt) -> str:
        message_id = str(uuid.uuid4())  # never used twice: Claude Code drops a repeat, even after a resume
        self.wire.send({"type": "user", "uuid": message_id, "message": {"role": "user", "content": _content(prompt)}})
        return message_id

    def withdraw_steer(self, message_id: object) -> None:
        self.wire.send(self._control("cancel_async_message", message_uuid=message_id))

    def send_interrupt(self, turn: ClaudeTurn) -> None:
        self.wire.send(self._control("interrupt"))

    def read(self, message: Json) -> None:
        for message_id in self._answered_ids(message):
            self._message_moved(message_id, "started")
        match message:
            case {"type": "control_response", "response": reply}:
                self.replied(reply.get("request_id"), reply)
            case {"type": "control_request", "request": {"subtype": "hook_callback", "input": call}}:
                self.wire.send(success(message["request_id"], self._plan_mode.hook_output(call)))
            case {"type": "control_request", "request_id": request_id, "request": request}:
                turn = None if request.get("agent_id") else self.turn
                self.answer(request_id, self._responder.respond(message), turn)
            case {"type": "control_cancel_request", "request_id": request_id}:
                self.withdraw(request_id)
            case {"type": "command_lifecycle", "command_uuid": message_id}:
                self._message_moved(message_id, message["state"])
            case {"type": "system", "subtype": "background_tasks_changed", "tasks": tasks}:
                self._tasks = {task["task_id"]: task.get("description", "") for task in tasks}
            case {"type": "system", "subtype": "status", "permissionMode": mode}:
                self._plan_mode.is_on = mode == "plan"
            case {"type": "system", "subtype": "init", "session_id": session_id}:
                self._started(self._running(), session_id)
            case {"type": "result"}:
                self._ended(self._running(), message)
            case _ if self.turn:
                with self.passing_over_malformed():
                    self._read_event(self.turn, message)

    def _answered_ids(self, message: Json) -> list[str]:
        """An older Claude Code names no message. Whatever it works on after a prompt is then for that prompt."""
        if "user_message_uuids" in message or message.get("type") == "command_lifecycle":
            self._names_messages = True
        if self._names_messages:
            return list(message.get("user_message_uuids") or ())
        is_work = message.get("type") in ("stream_event", "assistant", "result") and message.get("num_turns") != 0
        return list(map(str, self.router.caller.message_ids)) if is_work and self.router.caller else []

    def _running(self) -> ClaudeTurn:
        return self.turn or self.begin_turn(ClaudeTurn())

    def _message_moved(self, message_id: str, state: str) -> None:
        is_over = state in ("cancelled", "completed")
        if message_id in self.steer_ids and state == "started":
            self.steer_taken(message_id, self._running())
        elif message_id in self.steer_ids and is_over:
            self.steer_dropped(message_id)
        elif self.is_awaited(message_id) and state == "started":
            self._taken(message_id)
        elif self.is_awaited(message_id) and is_over:
            self.message_settled(Failure(Next.RETRY, "Claude Code dropped the message before it was read."))

    def _taken(self, message_id: str) -> None:
        turn = self._running()
        if turn.session_id:
            turn.emit(SessionStarted(turn.session_id))
        self.message_taken(message_id, turn)

    def _started(self, turn: ClaudeTurn, session_id: str) -> None:
        turn.session_id = session_id
        if turn.listener:  # not kept for later: by then `/clear` may have changed it
            turn.emit(SessionStarted(session_id))
        self.allow_interrupt(turn)

    def _read_event(self, turn: ClaudeTurn, message: Json) -> None:
        match message:
            case {"type": "stream_event", "parent_tool_use_id": None, "event": event}:
                turn.read_stream(event)
            case {"type": "assistant"}:
                turn.read_blocks(message)
            case {"type": "rate_limit_event", "rate_limit_info": limits}:
                turn.read_limits(limits)
            case {"type": "user", "parent_tool_use_id": None, "tool_use_result": {"newTodos": todos}}:
                turn.emit(checklist(todos))
            case {"type": "user", "message": {"content": list(blocks)}}:
                turn.read_tool_results(blocks)
            case {"type": "conversation_reset"}:
                turn.outcome = "The conversation was cleared."
            case {"type": "system", "subtype": "compact_boundary", "compact_metadata": {"trigger": "manual"}}:
                turn.outcome = COMPACTED
            case {"type": "system", "subtype": "api_retry", "error": "rate_limit" | "authentication_failed"}:
                self._retrying(turn, message)

    def _retrying(self, turn: ClaudeTurn, retry: Json) -> None:
        delay = retry["retry_delay_ms"] / 1000
        if retry["attempt"] < RETRIES and delay <= LONGEST_RETRY:
            return
        if retry["error"] == "authentication_failed":
            self.stop_turn(turn, Failure(Next.LOG_IN, LOG_IN))
            return
        resets_at = turn.resets_at
        if not resets_at and delay > LONGEST_RETRY:
            resets_at = datetime.now(UTC) + timedelta(seconds=delay)
        self.stop_turn(turn, Failure(Next.WAIT_FOR_QUOTA, "Claude Code has hit a rate limit.", resets_at))

    def _ended(self, turn: ClaudeTurn, result: Json) -> None:
        if result["is_error"] and self.is_greeting:
            raise Refused(turn.failure_in(result, self.setup))
        failure = None
        output = ""
        if self._plan_mode.is_cancelled:
            self._plan_mode.is_cancelled = False
            self.wire.send(self._control("set_permission_mode", mode="default"))
            turn.passages.end_passage()
            turn.passages.end_block(CANCELLED)
        elif result.get("terminal_reason", "").startswith("aborted"):
            failure = turn.failure
        elif result["is_error"]:  # `subtype` says "success" even then
            failure = turn.failure_in(result, self.setup)
        elif not turn.has_model_text:
            output = result.get("result") or turn.outcome
        self.end_turn(turn, failure, turn.usage(result, self.totals), output)


def _content(prompt: Prompt) -> str | list[Json]:
    text = prompt.render(defuse)
    sources = [{"type": "base64", "media_type": one.media_type, "data": one.data} for one in pictures(prompt)]
    if not sources:
        return text
    return [*({"type": "image", "source": source} for source in sources), {"type": "text", "text": text}]


def _offer(greeting: Json, model: str | None) -> Offer:
    models = greeting.get("models", [])
    in_use = [one for one in models if model in (one["value"], one.get("resolvedModel"))] or models
    efforts = in_use[0].get("supportedEffortLevels", ()) if in_use else ()
    commands = [
        CliCommand(one["name"], one.get("menuDescription") or one.get("description", ""))
        for one in greeting.get("commands", [])
        if one["name"] not in _UNFIT_COMMANDS and not one["name"].startswith("_")
    ]
    return Offer(tuple(one["value"] for one in models), tuple(efforts), tuple(commands))
