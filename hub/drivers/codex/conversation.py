"""Opens or resumes a Codex thread, starts turns in it, and follows their notifications."""

import asyncio
import zlib
from dataclasses import replace
from functools import partial

from hub.drivers.codex.background import Commands
from hub.drivers.codex.requests import answer_questions, result_for, text_input
from hub.drivers.codex.thread import is_left_to_hub, is_unrestricted, thread_settings
from hub.drivers.codex.turn import CodexTurn, failure_of
from hub.drivers.confinement import is_sandboxed
from hub.drivers.contract import BackgroundTask, CliCommand, Failure, Next, Offer, Prompt, SessionStarted, Setup
from hub.drivers.jsonrpc import CLIENT, RequestId, RpcConversation, RpcError, message, result_in
from hub.drivers.pictures import pictures
from hub.drivers.translation import COMPACT, Refused, checklist, out_of_turns, unknown_effort
from hub.drivers.turns import Caller
from hub.drivers.warm import LONGEST_RETRY
from hub.drivers.wire import Wire
from hub.workspace.files import Json

_UNWANTED = ("turn/diff/updated", "thread/status/changed")
_CAPABILITIES = {"experimentalApi": True, "optOutNotificationMethods": _UNWANTED}
_LOST = ("no rollout found", "invalid session id", "invalid thread id")
_NEXT_TURN = ""  # in place of an id that Codex does not tell


class CodexConversation(RpcConversation[CodexTurn]):
    def __init__(self, setup: Setup, wire: Wire) -> None:
        super().__init__(setup, wire)
        self._patches: dict[str, list[Json]] = {}  # by item id, since a request for approval holds only that
        self._accepted: dict[str, object] = {}  # a turn that has yet to start -> the message that it is for
        self._commands = Commands()
        self._skills: dict[str, Json] = {}  # by name
        self._model = ""

    async def greet(self) -> None:
        try:
            await self._open_thread()
        except RpcError as error:
            raise _refused(error) from error
        await self._read_skills()
        await self._check_effort()

    async def _open_thread(self) -> None:
        await self.request("initialize", clientInfo=CLIENT, capabilities=_CAPABILITIES)
        self.wire.send(message(method="initialized"))
        unwanted: Json = {}
        if not is_unrestricted(self.setup):  # nothing holds the user's MCP servers to an access level
            unwanted = (await self._configuration()).get("mcp_servers") or {}
        is_confined = not is_left_to_hub(self.setup) and await self._has_own_sandbox()
        settings = await asyncio.to_thread(thread_settings, self.setup, unwanted, is_confined)
        if self.needs_defaults:  # once a provider is named, it restores neither the thread's model nor its effort
            settings["modelProvider"] = (await self._configuration()).get("model_provider") or "openai"
        if self.session_id:
            opened = await self.request("thread/resume", threadId=self.session_id, excludeTurns=True, **settings)
        else:
            opened = await self.request("thread/start", **settings)
        self.session_id = opened["thread"]["id"]
        self._model = opened["model"]
        await self._renew_instructions(settings["developerInstructions"])

    async def _configuration(self) -> Json:
        return (await self.request("config/read", cwd=".")).get("config") or {}

    async def _read_skills(self) -> None:
        folders = (await self.request_if_alive("skills/list")).get("data", [])
        self._skills = {skill["name"]: skill for folder in folders for skill in folder["skills"] if skill["enabled"]}
        skills = (CliCommand(name, skill["description"]) for name, skill in self._skills.items())
        self.offered = Offer(commands=(COMPACT, *skills))

    async def _read_models(self) -> None:
        """This may go to the network, so a turn waits for it only if it must."""
        models = (await self.request_if_alive("model/list", includeHidden=True)).get("data", [])
        levels = [level for one in models if one["model"] == self._model for level in one["supportedReasoningEfforts"]]
        self.offered = replace(
            self.offered,
            models=tuple(one["model"] for one in models if not one["hidden"]),
            efforts=tuple(level["reasoningEffort"] for level in levels),
        )

    async def _check_effort(self) -> None:
        """Codex takes any word. For a model that it does not know, the provider is left to judge."""
        effort = self.setup.agent.settings.effort
        if effort:
            await self._read_models()
            if self.offered.efforts and effort not in self.offered.efforts:
                raise unknown_effort(self.setup, self.offered.efforts)

    async def offer(self) -> Offer:
        if not (await super().offer()).models:
            await self._read_models()
        return self.offered

    async def background(self) -> tuple[BackgroundTask, ...]:
        return self._commands.take_background()

    async def stop_background(self, task_id: str) -> None:
        self._commands.forget(task_id)
        process_id = (await self._running_processes()).get(task_id)
        if process_id:
            await self._terminate(process_id)

    async def clear_up(self, turn: CodexTurn) -> None:
        self._commands.forget_turn(turn)
        for item_id, process_id in (await self._running_processes()).items():
            if item_id not in self._commands:
                await self._terminate(process_id)

    async def _terminate(self, process_id: str) -> None:
        await self.request_if_alive(
            "thread/backgroundTerminals/terminate", threadId=self.session_id, processId=process_id
        )

    async def _running_processes(self) -> dict[str, str]:
        """Each one's id, by the id of its item."""
        listed = await self.request_if_alive("thread/backgroundTerminals/list", threadId=self.session_id)
        return {terminal["itemId"]: terminal["processId"] for terminal in listed.get("data", [])}

    async def _has_own_sandbox(self) -> bool:
        """It can't start on stock Ubuntu 24.04, in most containers, or inside the hub's as root."""
        setup = self.setup
        command = ["/bin/sh", "-c", ":"]
        try:
            ran = await self.request("command/exec", command=command, sandboxPolicy={"type": "readOnly"})
        except RpcError as error:
            ran = {"exitCode": 1, "stderr": str(error)}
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
            await self.request("thread/inject_items", threadId=self.session_id, items=[item])
        self.totals["instructions"] = checksum

    def send_prompt(self, prompt: Prompt, caller: Caller) -> None:
        if prompt.command == COMPACT.name:
            message_id = self.send_request("thread/compact/start", threadId=self.session_id)
            self._accepted[_NEXT_TURN] = message_id
        else:
            params: Json = {"threadId": self.session_id, "input": self._input(prompt)}
            if not self.setup.tools:  # with no environment there is nothing for a tool to act on
                params["environments"] = []
            message_id = self.send_request("turn/start", **params)
        caller.message_ids.add(message_id)

    def send_steer(self, prompt: Prompt, turn: CodexTurn) -> str:
        message_id = f"steer-{next(self.ids)}"
        params = {"threadId": self.session_id, "expectedTurnId": turn.id, "clientUserMessageId": message_id}
        self.wire.send(message(id=message_id, method="turn/steer", params=params | {"input": self._input(prompt)}))
        return message_id

    def _input(self, prompt: Prompt) -> list[Json]:
        images = [{"type": "image", "url": f"data:{one.media_type};base64,{one.data}"} for one in pictures(prompt)]
        skill = self._skills.get(prompt.command)
        if not skill:
            return [*images, *text_input(prompt.render())]
        named = {"type": "skill", "name": skill["name"], "path": skill["path"]}
        return [*images, *text_input(f"${prompt.command} {prompt.arguments}"), named]

    def send_interrupt(self, turn: CodexTurn) -> None:
        self.send_request("turn/interrupt", threadId=self.session_id, turnId=turn.id)

    def requested(self, request_id: RequestId, method: str, params: Json) -> None:
        changes = self._patches.get(params.get("itemId", ""), [])
        send_steer = partial(self.request_if_alive, "turn/steer")
        result = partial(result_for, self.setup, self.router, method, params, changes, send_steer)
        self.respond(request_id, result, self._turn_of(params))

    def answered(self, request_id: RequestId, reply: Json) -> None:
        if request_id in self.steer_ids and RpcError.in_reply(reply):
            self.steer_dropped(request_id)
        elif self.is_awaited(request_id):
            self._prompt_answered(request_id, reply)

    def _turn_of(self, params: Json) -> CodexTurn | None:
        """None for a sub-agent's turn, or for one that has ended and left a command running."""
        return self.turn if self.turn and params.get("turnId") == self.turn.id else None

    def _prompt_answered(self, message_id: object, reply: Json) -> None:
        """The reply names a new turn, or the running one that the prompt has joined. Its notifications may be ahead."""
        try:
            result = result_in(reply)
        except RpcError as error:
            raise _refused(error) from error
        if "turn" not in result:
            return
        self._accepted[result["turn"]["id"]] = message_id
        turn = self.turn or self.last_turn
        if turn:
            self._take_accepted(turn)

    def _take_accepted(self, turn: CodexTurn) -> None:
        message_id = self._accepted.pop(turn.id if turn.id in self._accepted else _NEXT_TURN, None)
        if self.is_awaited(message_id):
            turn.emit(SessionStarted(self.session_id))
            self.message_taken(message_id, turn)

    def notified(self, method: str, params: Json) -> None:
        match method, params:
            case "turn/started", {"threadId": self.session_id, "turn": started}:
                self.allow_interrupt(self._running(started["id"]))
            case "turn/completed", {"threadId": self.session_id, "turn": ended}:
                self._completed(self._running(ended["id"]), ended)
            case _:
                with self.passing_over_malformed():
                    self._thread_notified(method, params)

    def _thread_notified(self, method: str, params: Json) -> None:
        """A sub-agent's thread reports here too. Only its tools are shown."""
        turn = self._turn_of(params)
        match method, params:
            case "thread/tokenUsage/updated", {"threadId": self.session_id, "tokenUsage": usage}:
                self.totals |= {key: usage["total"][key] for key in ("inputTokens", "outputTokens")}
            case "item/started", {"item": item}:
                self._item_started(item, turn)
            case "item/completed", {"item": item}:
                self._item_completed(item)
            case "item/commandExecution/outputDelta", {"itemId": item_id, "delta": delta}:
                self._commands.printed(item_id, delta)
            case "serverRequest/resolved", {"requestId": request_id}:
                self.withdraw(request_id)
            case "account/rateLimits/updated", {"rateLimits": limits} if self.turn:
                self.turn.read_limits(limits)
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

    def _item_started(self, item: Json, turn: CodexTurn | None) -> None:
        if item["type"] == "fileChange":
            self._patches[item["id"]] = item["changes"]
        if item["type"] == "commandExecution":
            self._commands.started(item, turn)
        if self.turn:
            self.turn.item_started(item)

    def _item_completed(self, item: Json) -> None:
        self._patches.pop(item["id"], None)
        if self.turn:
            self.turn.item_completed(item)
        self._commands.completed(item)

    def _turn_notified(self, turn: CodexTurn, method: str, params: Json) -> None:
        match method, params:
            case "item/started", {"item": {"type": "userMessage"} as item}:
                if item.get("clientId") in self.steer_ids:
                    self.steer_taken(item["clientId"], turn)
            case "item/started", _:
                turn.passages.discard_draft()  # of a message that was cut off, which the model has forgotten
            case "turn/plan/updated", {"plan": steps}:
                turn.emit(checklist(steps, "step"))
            case "item/agentMessage/delta", {"delta": delta}:
                turn.passages.write(delta)
            case "item/completed", {"item": {"type": "agentMessage" | "plan"} as item}:
                turn.passages.end_block(item["text"])
                turn.passages.end_passage()
                if item.get("questions"):
                    self.answer(item["id"], answer_questions(self.router, params), turn)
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
        for message_id in self.steer_ids:  # Codex keeps none beyond its turn
            self.steer_dropped(message_id)
        self.end_turn(turn, failure, turn.usage(self.totals), turn.outcome if ended["status"] == "completed" else "")


def _refused(error: RpcError) -> Refused:
    if any(sign in str(error) for sign in _LOST):
        return Refused(Failure(Next.NEW_SESSION, "Codex no longer has this session."))
    return Refused(Failure(Next.RETRY, f"Codex could not start: {error}"))
