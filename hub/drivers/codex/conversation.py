"""Opens or resumes a Codex thread, starts turns in it, and follows their notifications."""

import asyncio
import zlib
from dataclasses import dataclass, replace

from hub import __version__
from hub.drivers.codex.requests import respond, script, steer, text_input
from hub.drivers.codex.thread import is_left_to_hub, is_unrestricted, thread_settings
from hub.drivers.codex.turn import CodexTurn, failure_of
from hub.drivers.confinement import is_sandboxed
from hub.drivers.contract import BackgroundTask, CliCommand, Failure, Next, Offer, Prompt, SessionStarted, Setup
from hub.drivers.pictures import pictures
from hub.drivers.translation import COMPACT, Refused, checklist, out_of_turns, unknown_effort
from hub.drivers.turns import Caller
from hub.drivers.warm import LONGEST_RETRY, OUTPUT_TAIL, WarmConversation
from hub.drivers.wire import Wire
from hub.workspace.files import Json

_UNWANTED = ("turn/diff/updated", "thread/status/changed")
_CAPABILITIES = {"experimentalApi": True, "optOutNotificationMethods": _UNWANTED}
_LOST = ("no rollout found", "invalid session id", "invalid thread id")
_NEXT_TURN = ""  # in place of an id that Codex does not tell


@dataclass
class _Command:
    title: str
    turn: CodexTurn | None  # in which it began; None for a sub-agent's
    output: str = ""
    has_ended: bool = False


class CodexConversation(WarmConversation[CodexTurn]):
    def __init__(self, setup: Setup, wire: Wire) -> None:
        super().__init__(setup, wire)
        self._patches: dict[str, Json] = {}  # by item id, since a request for approval holds only that
        self._accepted: dict[str, object] = {}  # a turn that has yet to start -> the message that it is for
        self._commands: dict[str, _Command] = {}  # by item id
        self._skills: dict[str, Json] = {}  # by name
        self._model = ""

    async def greet(self) -> None:
        client = {"name": "clawmini", "version": __version__}
        await self._call("initialize", clientInfo=client, capabilities=_CAPABILITIES)
        self.wire.send({"method": "initialized"})
        unwanted: Json = {}
        if not is_unrestricted(self.setup):  # nothing holds the user's MCP servers to an access level
            unwanted = (await self._configuration()).get("mcp_servers") or {}
        is_confined = not is_left_to_hub(self.setup) and await self._has_own_sandbox()
        settings = await asyncio.to_thread(thread_settings, self.setup, unwanted, is_confined)
        if self.needs_defaults:  # once a provider is named, it restores neither the thread's model nor its effort
            settings["modelProvider"] = (await self._configuration()).get("model_provider") or "openai"
        if self.session_id:
            opened = await self._call("thread/resume", threadId=self.session_id, excludeTurns=True, **settings)
        else:
            opened = await self._call("thread/start", **settings)
        self.session_id = opened["thread"]["id"]
        self._model = opened["model"]
        await self._renew_instructions(settings["developerInstructions"])
        await self._read_skills()
        await self._check_effort()

    async def _configuration(self) -> Json:
        return (await self._call("config/read", cwd=".")).get("config") or {}

    async def _read_skills(self) -> None:
        folders = (await self._call_if_alive("skills/list")).get("data", [])
        self._skills = {skill["name"]: skill for folder in folders for skill in folder["skills"] if skill["enabled"]}
        skills = (CliCommand(name, skill["description"]) for name, skill in self._skills.items())
        self.offered = Offer(commands=(COMPACT, *skills))

    async def _read_models(self) -> None:
        """This may go to the network, so a turn waits for it only if it must."""
        models = (await self._call_if_alive("model/list", includeHidden=True)).get("data", [])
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
        """The commands that have outlived their turn."""
        left = {key: one for key, one in self._commands.items() if one.turn not in (None, self.turn)}
        self._commands = {key: one for key, one in self._commands.items() if not one.has_ended}
        return tuple(BackgroundTask(key, one.title, one.output, one.has_ended) for key, one in left.items())

    async def stop_background(self, task_id: str) -> None:
        self._commands.pop(task_id, None)
        if process_id := (await self._running_processes()).get(task_id):
            await self._terminate(process_id)

    async def clear_up(self, turn: CodexTurn) -> None:
        self._commands = {key: one for key, one in self._commands.items() if one.turn not in (turn, None)}
        for item_id, process_id in (await self._running_processes()).items():
            if item_id not in self._commands:
                await self._terminate(process_id)

    async def _terminate(self, process_id: str) -> None:
        await self._call_if_alive(
            "thread/backgroundTerminals/terminate", threadId=self.session_id, processId=process_id
        )

    async def _running_processes(self) -> dict[str, str]:
        """Each one's id, by the id of its item."""
        listed = await self._call_if_alive("thread/backgroundTerminals/list", threadId=self.session_id)
        return {terminal["itemId"]: terminal["processId"] for terminal in listed.get("data", [])}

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

    def _request(self, method: str, **params: object) -> Json:
        return {"id": next(self.ids), "method": method, "params": params}

    async def _call_if_alive(self, method: str, **params: object) -> Json:
        request = self._request(method, **params)
        return (await self.call_if_alive(request["id"], request)).get("result") or {}

    async def _call(self, method: str, **params: object) -> Json:
        request = self._request(method, **params)
        reply = await self.call(request["id"], request)
        if "error" in reply:
            raise _refused(reply["error"])
        result: Json = reply["result"]
        return result

    def send_prompt(self, prompt: Prompt, caller: Caller) -> None:
        if prompt.command == COMPACT.name:
            request = self._request("thread/compact/start", threadId=self.session_id)
            self._accepted[_NEXT_TURN] = request["id"]
        else:
            request = self._request("turn/start", threadId=self.session_id, input=self._input(prompt))
            if not self.setup.tools:  # with no environment there is nothing for a tool to act on
                request["params"]["environments"] = []
        caller.message_ids.add(request["id"])
        self.wire.send(request)

    def send_steer(self, prompt: Prompt, turn: CodexTurn) -> str:
        message_id = f"steer-{next(self.ids)}"
        params = {"threadId": self.session_id, "expectedTurnId": turn.id, "clientUserMessageId": message_id}
        self.wire.send({"id": message_id, "method": "turn/steer", "params": params | {"input": self._input(prompt)}})
        return message_id

    async def _send_reason(self, params: Json) -> None:
        await self._call_if_alive("turn/steer", **params)

    def _input(self, prompt: Prompt) -> list[Json]:
        images = [{"type": "image", "url": f"data:{one.media_type};base64,{one.data}"} for one in pictures(prompt)]
        skill = self._skills.get(prompt.command)
        if not skill:
            return [*images, *text_input(prompt.render())]
        named = {"type": "skill", "name": skill["name"], "path": skill["path"]}
        return [*images, *text_input(f"${prompt.command} {prompt.arguments}"), named]

    def send_interrupt(self, turn: CodexTurn) -> None:
        self.wire.send(self._request("turn/interrupt", threadId=self.session_id, turnId=turn.id))

    def read(self, message: Json) -> None:
        match message:
            case {"id": request_id, "method": _, "params": params}:
                patch = self._patches.get(params.get("itemId"), {})
                reply = respond(self.setup, self.router, message, patch, self._send_reason)
                self.answer(request_id, reply, self._turn_of(params))
            case {"method": method, "params": params}:
                self._notified(method, params)
            case {"id": message_id, "error": _} if message_id in self.steer_ids:
                self.steer_dropped(message_id)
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
        if "turn" not in reply["result"]:
            return
        turn_id = reply["result"]["turn"]["id"]
        self._accepted[turn_id] = message_id
        turn = self.turn or self.last_turn
        if turn:
            self._take_accepted(turn)

    def _take_accepted(self, turn: CodexTurn) -> None:
        message_id = self._accepted.pop(turn.id if turn.id in self._accepted else _NEXT_TURN, None)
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
                self._item_started(item, self._turn_of(params))
            case "item/completed", {"item": item}:
                self._item_completed(item)
            case "item/commandExecution/outputDelta", {"itemId": item_id, "delta": delta} if item_id in self._commands:
                command = self._commands[item_id]
                command.output = (command.output + delta)[-OUTPUT_TAIL:]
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

    def _item_started(self, item: Json, turn: CodexTurn | None) -> None:
        if item["type"] == "fileChange":
            self._patches[item["id"]] = item
        if item["type"] == "commandExecution":
            self._commands[item["id"]] = _Command(script(item["command"]), turn)
        if self.turn:
            self.turn.item_started(item)

    def _item_completed(self, item: Json) -> None:
        self._patches.pop(item["id"], None)
        if self.turn:
            self.turn.item_completed(item)
        command = self._commands.get(item["id"])
        if not (command and command.turn) or command.turn is self.turn or command.turn.is_stopping:
            self._commands.pop(item["id"], None)
            return
        command.has_ended = True
        output = (item.get("aggregatedOutput") or command.output)[-OUTPUT_TAIL:]
        command.output = f"{output.rstrip()}\n(exit code {item.get('exitCode')})"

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
        for message_id in self.steer_ids:  # Codex keeps none beyond its turn
            self.steer_dropped(message_id)
        self.end_turn(turn, failure, turn.usage(self.totals), turn.outcome if ended["status"] == "completed" else "")


def _refused(error: Json) -> Refused:
    if any(sign in error["message"] for sign in _LOST):
        return Refused(Failure(Next.NEW_SESSION, "Codex no longer has this session."))
    return Refused(Failure(Next.RETRY, f"Codex could not start: {error['message']}"))
