"""Asking the owner to run a command outside the sandbox."""

from agent_api.calls import Body, Call, Text
from hub.api import Json
from hub.api.permissions import Outside


class ShellCommand(Body):
    command: Text


async def run(call: Call) -> Json:
    command = (await call.body(ShellCommand)).command
    call.rates.notices.take(call.root)
    result = await call.hub.get(Outside).run(call.plan, command)
    return {"output": result.stdout, "note": result.stderr, "exitCode": result.exit_code}
