"""A warm driver that does what each line of the message says, and answers with a word for each.

It stands for a CLI and its sandbox: it builds no walls, and asks the hub what they would ask.
"""

import asyncio
import contextlib

from hub.drivers.contract import Failure, Next, Offer, Permission, RunResult, SessionStarted, Traits
from hub.processes.launcher import shell


class Conversation:
    alive = True
    has_own_turn = False
    pid = None

    def __init__(self, setup):
        self.setup = setup
        self.left_running = []
        self.work = None

    async def run(self, prompt, listener):
        if "FAIL" in self.setup.env:
            return RunResult(failure=Failure(Next.RETRY, "It failed."))
        self.listener = listener
        listener.emit(SessionStarted("native"))
        self.work = asyncio.create_task(self.follow_script(prompt.parts[-1].text))
        await asyncio.wait([self.work])
        return RunResult("" if self.work.cancelled() else self.work.result(), command="asking")

    async def follow_script(self, script):
        lines = [f"do_{line}".partition(" ") for line in script.splitlines()]
        return " ".join([await getattr(self, verb)(rest) for verb, _, rest in lines if hasattr(self, verb)])

    async def do_connect(self, addresses):
        wanted = [address.rpartition(":") for address in addresses.split()]
        answers = await asyncio.gather(*(self.setup.may_connect(host, int(port)) for host, _, port in wanted))
        return ",".join("open" if answer else "shut" for answer in answers)

    async def do_later(self, address):
        """Connects when the file `go` appears, and leaves the answer in `got`."""

        async def connect():
            directory = self.setup.agent.directory
            while not (directory / "go").exists():
                await asyncio.sleep(0.02)
            (directory / "got").write_text(await self.do_connect(address))

        self.left_running.append(asyncio.create_task(connect()))
        return "left"

    async def do_permit(self, commands):
        permissions = [Permission("Bash", command, command, command) for command in commands.split(" AND ")]
        decisions = await asyncio.gather(*map(self.listener.permit, permissions))
        return ",".join("allowed" if decision else "denied" for decision in decisions)

    async def do_sh(self, command):
        ran = await self.setup.launcher.run(shell(command), self.setup.agent.directory, self.setup.env)
        return (ran.stdout.text + ran.stderr.text).strip()

    async def do_setting(self, name):
        return str(getattr(self.setup.agent.settings, name))

    async def do_instructions(self, _):
        return self.setup.instructions

    async def wait_for_own_turn(self):
        return False

    async def interrupt(self):
        self.work.cancel()

    def suspend(self, suspended):
        pass

    async def offer(self):
        return Offer()

    async def background(self):
        return ()

    async def close(self):
        for task in filter(None, (self.work, *self.left_running)):
            task.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await task


class Driver:
    def traits(self, settings):
        own_sandbox = "OWN_SANDBOX" in settings.env
        return Traits(warm=True, enforces=frozenset({"full", "read-only"}), own_sandbox=own_sandbox, resume=("resume",))

    async def open(self, setup):
        return Conversation(setup)


driver = Driver()
