"""A driver that does what each line of the message says: `say TEXT`, `tool TITLE`, `permit DETAIL`, `await FILE`,
`choose A,B`, `passage TEXT`, `plan A,B`, and `return OUTPUT` or `fail OUTPUT` for the last tool."""

import asyncio

from hub.drivers.contract import (
    Checklist,
    Passage,
    Permission,
    Question,
    RunResult,
    Step,
    Text,
    Tool,
    ToolEnded,
    Traits,
)
from hub.drivers.shell import ShellConversation


class ScriptedConversation(ShellConversation):
    def __init__(self, setup):
        super().__init__(setup)
        self.directory = setup.agent.directory

    async def run(self, prompt, listener):
        said = ""
        for line in prompt.render().splitlines():
            await asyncio.sleep(0)  # as when a CLI's next line is read
            verb, _, rest = line.partition(" ")
            if verb == "tool":
                call = rest
                listener.emit(Tool(rest, call))
            if verb in ("return", "fail"):
                listener.emit(ToolEnded(call, verb == "fail", rest))
            if verb == "plan":
                listener.emit(Checklist(tuple(Step(text, "done") for text in rest.split(","))))
            while verb == "await" and not (self.directory / rest).exists():
                await asyncio.sleep(0.02)
            if verb == "permit":
                verb, rest = "say", "allowed" if await listener.permit(Permission("Bash", rest, rest)) else "denied"
            if verb == "choose":
                rest = await listener.ask(Question("Which?", tuple(rest.split(",")), multiple=True))
                verb = "say"
            if verb == "passage":
                listener.emit(Passage(rest))
            if verb == "say":
                listener.emit(Text(f"{rest} "))
                said += f"{rest} "
        return RunResult(said, command="scripted")


class ScriptedDriver:
    def traits(self, settings):
        return Traits()

    async def open(self, setup):
        return ScriptedConversation(setup)


driver = ScriptedDriver()
