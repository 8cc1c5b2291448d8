"""A driver that does what each line of the message says: `say TEXT`, `tool TITLE`, `permit DETAIL`, `await FILE`,
`choose A,B`, `passage TEXT`."""

import asyncio

from hub.drivers.contract import Passage, Permission, Question, RunResult, Text, Tool, Traits
from hub.drivers.shell import ShellConversation


class ScriptedConversation(ShellConversation):
    def __init__(self, setup):
        super().__init__(setup)
        self.directory = setup.agent.directory

    async def run(self, prompt, listener):
        said = ""
        for line in prompt.render().splitlines():
            verb, _, rest = line.partition(" ")
            if verb == "tool":
                listener.emit(Tool(rest))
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
