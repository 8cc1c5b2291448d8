"""A driver that does what each line of the message says: `say TEXT`, `tool TITLE`, `permit DETAIL`, `await FILE`,
`choose A,B`, `passage TEXT`."""

import asyncio

from hub.drivers.contract import Passage, Permission, Question, RunResult, Text, Tool, Traits


class Scripted:
    alive = True
    has_own_turn = False

    def traits(self, settings):
        return Traits()

    async def open(self, setup):
        self.directory = setup.agent.directory
        return self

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

    async def interrupt(self):
        pass

    def suspend(self, suspended):
        pass

    async def models(self):
        return []

    async def close(self):
        pass


driver = Scripted()
