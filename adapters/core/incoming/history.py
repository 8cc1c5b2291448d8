"""Which of the messages in a service's history are still to be run, also after a backup has been put back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from adapters.core.messages import Received
from hub.api import Button, Reply, quoted

DOUBTS_LISTED = 10


@dataclass(frozen=True)
class Sifted:
    new: list[Received]
    doubtful: list[Received]


def sift(history: Sequence[Received], is_stored: Callable[[Received], bool]) -> Sifted:
    """Leave out what has been handled. A conversation is taken in order, so a stored message vouches for its past."""
    last_stored = {each.conversation: index for index, each in enumerate(history) if is_stored(each)}
    unknown = [each for index, each in enumerate(history) if index > last_stored.get(each.conversation, -1)]
    if not any(each.marked for each in unknown):
        return Sifted(unknown, [])
    # The bot has marked what the log does not hold, so the workspace is an older copy. A mark may also have failed.
    last_trace = max(index for index, each in enumerate(unknown) if each.marked or each.followed)
    return Sifted(unknown[last_trace + 1 :], [each for each in unknown[: last_trace + 1] if not each.marked])


def question_about(doubtful: Sequence[Received]) -> Reply:
    listed = list(enumerate(doubtful[-DOUBTS_LISTED:], 1))
    lines = [f"{number}. {quoted(each.text or each.attachments[0].name)}" for number, each in listed]
    buttons = [
        Button(f"Run {number}", each.text)
        for number, each in listed
        if not (each.attachments or each.forwarded_from or each.quoted)
    ]
    text = (
        f"The workspace was put back to an older copy, and {len(doubtful):,} of your messages may have been "
        "handled since. They were not run now. Send again any that you still want. The latest:"
    )
    return Reply("\n".join([text, "", *lines]), buttons)
