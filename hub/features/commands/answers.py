"""The owner's answers to an agent's requests."""

from hub.engine.approvals import DENY, ONCE, SESSION
from hub.engine.command_table import Invocation
from hub.engine.hub import Hub
from hub.runtime.errors import ClawError


async def approve(hub: Hub, call: Invocation) -> str:
    words = call.args.lower().split()
    named = "".join(word for word in words if word != SESSION)
    request_id, _ = hub.approvals.find(call.chat.id, named, question=False)
    hub.approvals.answer(request_id, SESSION if SESSION in words else ONCE)
    return "Allowed for this session." if SESSION in words else "Allowed."


async def deny(hub: Hub, call: Invocation) -> str:
    request_id, _ = hub.approvals.find(call.chat.id, call.args, question=False)
    hub.approvals.answer(request_id, DENY)
    return "Denied."


async def answer(hub: Hub, call: Invocation) -> str:
    named, _, number = call.args.rpartition(" ")
    request_id, request = hub.approvals.find(call.chat.id, named, question=True)
    options = {str(n): option for n, option in enumerate(request.options or (), 1)}
    if number not in options:
        raise ClawError(f"Answer with a number from 1 to {len(options)}.")
    hub.approvals.answer(request_id, options[number])
    return f"You chose: {options[number]}"
