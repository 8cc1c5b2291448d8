"""Drives the queue as the engine does, with a crash possible between any two records."""

import itertools
import json
from collections import Counter
from dataclasses import replace

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from hub.api import State
from hub.chatlog.encoding import decode, encode
from hub.chatlog.records import Acted, Edit, Message, Parked, Requeued, Result, Started, StoredPlan, Unparked
from hub.engine.batching import Batcher, unparked
from hub.engine.checkpoint import Checkpoint
from hub.engine.queue import Queue

PLAN = StoredPlan(agent_id="a", session_id="s", answered_by="a", answered_in="s")
TEXTS = st.sampled_from(["hello", "/stop", "/status"])
NOW = 1000


class Chat(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.log = []
        self.queue = Queue()
        self.checkpoint = None
        self.turn = []
        self.is_started = False
        self.writing = []  # results that are on their way to the disk
        self.numbers = itertools.count()
        self.may_have_run = set()

    def store(self, record):
        record = replace(record, id=f"r{next(self.numbers)}", timestamp="1970-01-01T00:00:01.000Z")
        self.log.append(decode(json.loads(json.dumps(encode(record)))))
        self.queue.apply(self.log[-1], len(self.log) - 1)

    def begin_settling(self, ids, outcome):
        if settled := tuple(each.id for each in self.queue.begin_settling(ids)):
            self.writing.append(Result(outcome=outcome, message_ids=settled))

    def give_to_run(self, ids, plan):
        assert not self.may_have_run.intersection(ids), "a second run"
        assert not self.outcomes().keys() & set(ids), "a run after the outcome"
        self.store(Started(marked=tuple(ids), plan=plan))
        self.may_have_run.update(ids)

    def end_turn(self):
        self.turn = []
        self.is_started = False

    def outcomes(self):
        return Counter(each for record in self.log if isinstance(record, Result) for each in record.message_ids)

    def waiting(self):
        return [each for each in self.queue.free() if not each.command]

    @rule(text=TEXTS, typed=st.booleans(), hold_ms=st.sampled_from([0, 1000]))
    def submit(self, text, typed, hold_ms):
        self.store(Message(text, key="test:key", typed=typed, hold_ms=hold_ms, format=2))

    @precondition(lambda self: self.queue.free())
    @rule(data=st.data(), text=TEXTS)
    def edit(self, data, text):
        self.store(Edit(text, amends=data.draw(st.sampled_from(self.queue.free())).id))

    @precondition(lambda self: any(each.command for each in self.queue.free()))
    @rule()
    def command(self):
        command = next(each for each in self.queue.free() if each.command)
        self.queue.take([command.id])
        self.give_to_run([command.id], None)
        if command.command == "stop":
            earlier = self.queue.ids_before(command.id)
            self.begin_settling([each.id for each in self.waiting() if each.id in earlier], "stopped")
            self.begin_settling(self.turn, "stopped")
        self.begin_settling([command.id], "answered")

    @precondition(lambda self: not (self.turn or self.is_recovering()) and unparked(self.waiting(), NOW))
    @rule()
    def take(self):
        self.turn = [each.id for each in Batcher(bool).next_batch(unparked(self.waiting(), NOW), ())]
        self.queue.take(self.turn)

    @precondition(lambda self: self.is_live() and not self.is_started)
    @rule()
    def start(self):
        self.give_to_run(self.turn, PLAN)
        self.is_started = True

    @precondition(lambda self: self.is_live() and self.is_started)
    @rule()
    def act(self):
        self.store(Acted(marked=tuple(self.turn)))

    @precondition(lambda self: self.is_live())
    @rule(mark=st.sampled_from([Requeued(), Parked(until=NOW + 1), Parked(until=NOW - 1)]))
    def put_back_or_park(self, mark):
        self.store(replace(mark, marked=tuple(self.turn)))
        self.may_have_run.difference_update(self.turn)  # the turn has asked for its next run
        self.end_turn()

    @rule()
    def unpark(self):
        self.store(Unparked(marked=tuple(each.id for each in self.waiting() if each.state is State.PARKED)))

    @precondition(lambda self: self.turn)
    @rule()
    def answer(self):
        self.begin_settling(self.turn, "answered")

    @precondition(lambda self: self.writing)
    @rule()
    def write_result(self):
        self.store(self.writing.pop(0))
        if not self.queue.among(self.turn):
            self.end_turn()

    @rule()
    def save_checkpoint(self):
        pending = self.queue.durable()
        settled = list(self.queue.settled)
        saved = Checkpoint(format=2, offset=len(self.log), digest="", pending=pending, settled=settled, keys=[])
        self.checkpoint = saved.model_dump_json(exclude_defaults=True)

    @rule(keeps_checkpoint=st.booleans())
    def crash_and_restart(self, keeps_checkpoint):
        self.queue = self.loaded(self.checkpoint if keeps_checkpoint else None)
        self.writing = []
        self.end_turn()
        self.begin_settling([each.id for each in self.queue.cut_off()], "interrupted")

    def is_recovering(self):
        return any(result.outcome == "interrupted" for result in self.writing)

    def is_live(self):
        return bool(self.turn) and set(self.turn) <= {each.id for each in self.queue.unsettled()}

    def loaded(self, checkpoint):
        saved = checkpoint and Checkpoint.model_validate_json(checkpoint)
        queue = Queue(saved.pending, saved.settled) if saved else Queue()
        for offset in range(saved.offset if saved else 0, len(self.log)):
            queue.apply(self.log[offset], offset)
        return queue

    @invariant()
    def each_message_is_pending_or_has_one_outcome(self):
        outcomes = self.outcomes()
        for message in (record for record in self.log if isinstance(record, Message)):
            assert outcomes[message.id] + (message.id in self.queue.pending) == 1

    @invariant()
    def the_log_alone_gives_the_queue(self):
        assert self.loaded(None).durable() == self.queue.durable()

    @invariant()
    def a_checkpoint_changes_nothing(self):
        assert self.loaded(self.checkpoint).durable() == self.queue.durable()

    @invariant()
    def no_text_is_kept(self):
        assert not any(each.message.text for each in self.queue.pending.values())

    def teardown(self):
        """Whatever has happened, the rest can be worked off."""
        self.crash_and_restart(keeps_checkpoint=True)
        self.unpark()
        for _ in range(5 * len(self.log)):
            if self.writing:
                self.write_result()
            elif any(each.command for each in self.queue.free()):
                self.command()
            elif self.waiting():
                self.take()
                self.start()
                self.answer()
        messages = [record.id for record in self.log if isinstance(record, Message)]
        assert self.outcomes() == Counter(messages)


TestChat = Chat.TestCase
TestChat.settings = settings(max_examples=100, stateful_step_count=40, derandomize=True, deadline=None, database=None)
