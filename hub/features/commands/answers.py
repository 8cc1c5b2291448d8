"""The owner's answers to requests: pressed, given as a command, or typed in their own words."""

import re

from hub.api import Answer, Choice, ClawError, Hub, Invocation, OpenRequest, Reply, RequestKind

_REQUEST_ID = re.compile(r"[0-9a-f]{8}")
_YES = re.compile(r"(yes|y|ok|okay|approved?|allow(ed)?|go ahead|yes,? please|👍.?)[.!]*", re.IGNORECASE)


async def approve(hub: Hub, call: Invocation) -> Reply:
    named, rest = _split(call.args)
    opened = _meant(hub, call, named, RequestKind.APPROVAL)
    return _decide(hub, opened, Answer((_choice(opened, rest.lower() or "once"),)))


async def deny(hub: Hub, call: Invocation) -> Reply:
    named, reason = _split(call.args)
    opened = _meant(hub, call, named, RequestKind.APPROVAL)
    return _decide(hub, opened, Answer((_choice(opened, "deny"),), reason))


async def answer(hub: Hub, call: Invocation) -> Reply:
    named, given = _split(call.args)
    opened = _meant(hub, call, named, None if named else RequestKind.QUESTION)
    request = opened.request
    if request.multiple and given == "done":
        if not opened.selected:
            raise ClawError("Choose at least one first, or write your answer.")
        return _decide(hub, opened, Answer(tuple(request.choices[number - 1] for number in opened.selected)))
    if given not in [str(number) for number in range(1, len(request.choices) + 1)]:
        raise ClawError(f"Answer with a number from 1 to {len(request.choices)}.")
    if not request.multiple:
        return _decide(hub, opened, Answer((request.choices[int(given) - 1],)))
    await hub.requests.toggle(opened.id, int(given))
    verb = "Removed" if int(given) in opened.selected else "Added"
    return Reply(f"{verb}: {request.choices[int(given) - 1].label}", ends_request=opened.id)


async def in_own_words(hub: Hub, call: Invocation) -> Reply | str:
    """Text that was typed while a request was showing."""
    message = call.message
    text = message.text.strip()
    answerable = [hub.requests.open[each] for each in message.answerable if each in hub.requests.open]
    if not answerable:  # it has ended in the meantime, so these words are for the agent
        await call.chat.submit(message.again(key=f"unasked:{message.id}", live=True))
        return ""
    questions = [opened for opened in answerable if opened.request.kind is RequestKind.QUESTION]
    if questions:
        return _decide(hub, questions[-1], Answer(text=text))
    if _YES.fullmatch(text):
        opened = _only(answerable)
        return _decide(hub, opened, Answer((_choice(opened, "once"),)))
    replies = [_decide(hub, opened, Answer((_choice(opened, "deny"),), text)) for opened in answerable]
    return replies[-1]


def _split(args: str) -> tuple[str, str]:
    """The request's id, if it is named, and the rest."""
    first, _, rest = args.partition(" ")
    return (first, rest.strip()) if _REQUEST_ID.fullmatch(first) else ("", args)


def _meant(hub: Hub, call: Invocation, request_id: str, kind: RequestKind | None) -> OpenRequest:
    """The one named, or else the only one that the owner had been shown when they wrote."""
    of_kind = [opened for opened in hub.requests.open.values() if kind in (None, opened.request.kind)]
    if request_id:
        named = [opened for opened in of_kind if opened.id == request_id]
        if not named:
            raise ClawError("That request is no longer open.")
        return named[0]
    in_chat = [opened for opened in of_kind if opened.chat_id == call.chat.id]
    if not in_chat:
        raise ClawError("Nothing is waiting for an answer.")
    seen = [opened for opened in in_chat if opened.id in call.message.answerable]
    if not seen:
        raise ClawError("You sent that before the open request had reached you, so it was not taken as the answer.")
    return _only(seen)


def _only(requests: list[OpenRequest]) -> OpenRequest:
    if len(requests) > 1:
        raise ClawError("Several requests are open. Press the button of the one you mean.")
    return requests[0]


def _choice(opened: OpenRequest, value: str) -> Choice:
    choices = {choice.value: choice for choice in opened.request.choices}
    if value not in choices:
        words = ", ".join(f"`{each}`" for each in choices if each != "deny")
        raise ClawError(f"That is no answer to this request. After /approve, it takes one of {words}.")
    return choices[value]


def _decide(hub: Hub, opened: OpenRequest, answer: Answer) -> Reply:
    hub.requests.answer(opened.id, answer)
    return Reply(answer.final_state, ends_request=opened.id)
