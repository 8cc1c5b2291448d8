"""The owner's answers to an agent's requests."""

from hub.api import ClawError, Hub, Invocation, OpenRequest, RequestKind


async def approve(hub: Hub, call: Invocation) -> str:
    words = call.args.lower().split()
    named = "".join(word for word in words if word != "session")
    return _decide(hub, _meant(hub, call, named, RequestKind.APPROVAL), "session" if "session" in words else "once")


async def deny(hub: Hub, call: Invocation) -> str:
    return _decide(hub, _meant(hub, call, call.args, RequestKind.APPROVAL), "deny")


async def answer(hub: Hub, call: Invocation) -> str:
    named, _, number = call.args.rpartition(" ")
    opened = _meant(hub, call, named, RequestKind.QUESTION)
    choices = {str(n): choice for n, choice in enumerate(opened.request.choices, 1)}
    if number not in choices:
        raise ClawError(f"Answer with a number from 1 to {len(choices)}.")
    return _decide(hub, opened, choices[number].value)


def _meant(hub: Hub, call: Invocation, request_id: str, kind: RequestKind) -> OpenRequest:
    """The one named, or else the chat's only one."""
    of_kind = [opened for opened in hub.requests.open.values() if opened.request.kind is kind]
    if request_id:
        fitting = [opened for opened in of_kind if opened.id == request_id]
    else:
        fitting = [opened for opened in of_kind if opened.chat_id == call.chat.id]
    if len(fitting) > 1:
        raise ClawError("Several requests are open. Press the button of the one you mean.")
    if not fitting:
        raise ClawError("That request is no longer open." if request_id else "Nothing is waiting for an answer.")
    return fitting[0]


def _decide(hub: Hub, opened: OpenRequest, value: str) -> str:
    choice = next(choice for choice in opened.request.choices if choice.value == value)
    hub.requests.answer(opened.id, choice)
    return choice.final_state
