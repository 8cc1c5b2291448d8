"""Any command as an agent: the message is in its environment, and its output is the answer."""

import codecs
from dataclasses import replace

from hub.drivers.confinement import confined
from hub.drivers.contract import (
    BackgroundTask,
    Conversation,
    Failure,
    Listener,
    Next,
    Offer,
    Part,
    Prompt,
    RunResult,
    SessionStarted,
    Setup,
    Text,
    Traits,
)
from hub.processes.capture import Capture
from hub.processes.launcher import Finished, inherited, shell
from hub.runtime.errors import ClawError
from hub.workspace.settings import AgentSettings

VARIABLE_LIMIT = 100_000  # bytes; Linux refuses a variable of 128 KiB
NOT_FOUND = 127


class ShellConversation:
    alive = False
    has_own_turn = False
    pid = None

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._commands = setup.agent.settings.commands
        self._overflow = setup.workspace.chat(setup.chat_id) / "output"
        self._env = dict(setup.env) | (setup.session.env if setup.session else {})

    async def run(self, prompt: Prompt, listener: Listener) -> RunResult:
        continuing = bool(self._setup.session and self._commands.append)
        command = self._commands.append if continuing else self._commands.new
        if not command:
            raise ClawError(f'Agent "{self._setup.agent.id}" has no command. Set "commands.new" in its settings.')
        self._hand_over(prompt, continuing)
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        # Output that still has to go through an extractor is not fit to show.
        watch = None if self._commands.get_message_content else lambda data: listener.emit(Text(decoder.decode(data)))
        ran = await self._execute(command, None, Capture(self._overflow, watch), Capture(self._overflow))
        output = ran.stdout.text
        result = RunResult(
            text=output,
            command=command,
            exit_code=ran.exit_code,
            stdout=output,
            stderr=ran.stderr.ends,
            text_file=ran.stdout.file,
            stdout_file=ran.stdout.file,
            stderr_file=ran.stderr.file,
        )
        if ran.exit_code:
            return replace(result, failure=Failure(Next.RETRY, self._why(ran)))
        return await self._extract(ran.stdout, result, listener)

    def _hand_over(self, prompt: Prompt, continuing: bool) -> None:
        settings = self._setup.agent.settings
        if settings.prompt and not continuing:
            prompt = Prompt((Part(settings.prompt), *prompt.parts))
        text = prompt.render()
        path = self._setup.scratch_file("message.txt", text)
        data = text.encode()
        if len(data) > VARIABLE_LIMIT:
            text = f"{data[:VARIABLE_LIMIT].decode(errors='ignore')}\n\n[The message goes on. The whole is in {path}]"
        self._env |= {"CLAW_CLI_MESSAGE": text, "CLAW_MESSAGE_FILE": str(path)}
        self._env |= {"CLAW_INSTRUCTIONS": self._setup.instructions}
        self._env |= {"MODEL": settings.model} if settings.model else {}

    async def _execute(self, command: str, source: Capture | None, out: Capture, err: Capture) -> Finished:
        stdin = (source.file or bytes(source.head)) if source else None
        with await confined(self._setup, shell(command), self._env) as ready:
            return await self._setup.launcher.run(ready.argv, self._setup.agent.directory, ready.env, stdin, out, err)

    async def _extract(self, output: Capture, result: RunResult, listener: Listener) -> RunResult:
        async def through(name: str, command: str | None) -> Capture | None:
            nonlocal result
            if not command:
                return None
            try:
                ran = await self._execute(command, output, Capture(self._overflow), Capture())
            except ClawError as error:  # the agent has run, so its output must not be lost
                complaint = f"{name} failed: {error}"
            else:
                if not ran.exit_code:
                    return ran.stdout
                complaint = f"{name} failed with exit code {ran.exit_code}: {ran.stderr.tail.strip()}"
            result = replace(result, stderr=f"{result.stderr}\n{complaint}".lstrip())
            return None

        content = await through("getMessageContent", self._commands.get_message_content)
        if content:
            result = replace(result, text=content.text.strip(), text_file=content.file)
            if not (result.text or result.text_file):
                return replace(result, failure=Failure(Next.RETRY, "The agent's answer was empty."))
        if not self._setup.session:
            session_id = await through("getSessionId", self._commands.get_session_id)
            listener.emit(SessionStarted(session_id.text.strip() if session_id else None))
        return result

    def _why(self, ran: Finished) -> str:
        reason = f"The agent failed with exit code {ran.exit_code}."
        if ran.exit_code == NOT_FOUND:
            reason += f" The PATH searched was `{(inherited() | self._env).get('PATH', '')}`."
        return reason

    async def wait_for_own_turn(self) -> bool:
        return False

    async def follow(self, listener: Listener) -> RunResult:
        raise AssertionError("a shell command begins no turn")

    def suspend(self, suspended: bool) -> None:
        """There is no process between turns, and a running command is not held."""

    async def interrupt(self) -> None:
        """A shell command has no gentler way to stop than being cancelled."""

    async def steer(self, prompt: Prompt) -> bool:
        return False

    async def offer(self) -> Offer:
        return Offer()

    async def background(self) -> tuple[BackgroundTask, ...]:
        return ()

    async def stop_background(self, task_id: str) -> None:
        """It has none."""

    async def close(self) -> None:
        """Nothing outlives `run`."""


class ShellDriver:
    def traits(self, settings: AgentSettings) -> Traits:
        return Traits(
            honours=frozenset({"model", "prompt"}),
            remembers=bool(settings.commands.append),
            prompt_bytes=VARIABLE_LIMIT,
        )

    async def open(self, setup: Setup) -> Conversation:
        return ShellConversation(setup)


driver = ShellDriver()
