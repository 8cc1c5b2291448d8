from dataclasses import replace
from datetime import UTC, datetime

from hub.chatlog.records import Message
from hub.engine.batching import Batcher, unparked
from hub.engine.queue import Queue
from hub.runtime.timing import timestamp

BATCHER = Batcher(bool)


def message(text, at, **fields):
    stored = timestamp(datetime.fromtimestamp(at, UTC))
    queue = Queue()
    given = {"id": text, "key": "test:", "timestamp": stored, "sent_at": at, "typed": True, "hold_ms": 1000} | fields
    queue.apply(Message(text, format=2, **given), 0)
    return queue.pending[text]


def batch(*messages):
    return [each.id for each in BATCHER.next_batch(messages, ())]


def test_messages_closer_than_the_hold_are_one_turn():
    assert batch(message("a", 0), message("b", 0.9), message("c", 1.8), message("d", 2.9)) == ["a", "b", "c"]


def test_a_burst_has_an_end():
    assert len(batch(*(message(str(n), n / 2) for n in range(100)))) == 20


def test_what_piled_up_during_downtime_is_not_merged():
    assert batch(message("a", 500, sent_at=0), message("b", 500, sent_at=60)) == ["a"]


def test_a_command_is_never_held_or_merged_unless_it_begins_a_paste():
    assert batch(message("a", 0), message("/new", 0.1), message("b", 0.2)) == ["a"]
    assert batch(message("/new", 0), message("b", 0.1)) == ["/new"]
    assert BATCHER.closes_at([message("/new", 5)]) == 5
    assert batch(message("/new long", 0, more=True), message("rest", 0.5)) == ["/new long", "rest"]


def test_a_reminder_neither_joins_nor_splits_a_burst_and_passes_a_parked_turn():
    waiting = message("a", 0), message("job", 0.1, typed=False, hold_ms=0), message("b", 0.2)
    assert batch(*waiting) == ["a", "b"]
    parked = [replace(waiting[0], parked_until=100), *waiting[1:]]
    assert [each.id for each in unparked(parked, now=99)] == ["job"]
    assert unparked(parked, now=100) == parked
