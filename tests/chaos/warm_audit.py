"""What must also be true after a run with warm agents, and how often that run met each situation.

Every passage that the model wrote is owed to its chat's conversation, with three exceptions:

- The CLI threw it away: its next request to the model, in the same turn, does not hold it.
- Its run was cut off, by the hub's end, /stop, /interrupt or a message that followed at once. It is then owed only if
  the CLI had handed it over: the CLI had run the tool that followed it and come back to the model. If the hub ended,
  that must have been at least WRITE_TIME earlier. So a cut may cost the response in hand, and nothing before it.
- The record that holds it, or would have, went with a workspace that a backup replaced.
"""

import json
import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from tests.chaos.audit import ANSWER, REPEAT, TASK, audit_of_any_run
from tests.chaos.evidence import Evidence

WRITE_TIME = 0.25  # seconds that the hub has to store what a CLI has handed over
OWED = "passage owed"
OWED_THROUGH_A_KILL = "passage owed through a kill"
EXCUSED = "passage excused"
JUMP = 1800  # seconds between two records that only a jump of the clock explains


@dataclass(frozen=True)
class Trace:
    """What a command left when it ran."""

    step: str
    command: str
    where: str  # inside or outside the sandbox
    at: float


@dataclass(kw_only=True)
class WarmEvidence(Evidence):
    lanes: list
    passages: dict
    commands: dict
    traces: list
    fetched: list  # host/command, as the site was asked
    allowed: set
    heard: set
    typed_answers: set
    refused: set
    left: list  # processes, mounts and files that should have gone

    def save(self, folder):
        super().save(folder)
        for lane in self.lanes:
            lines = [json.dumps(each | {"rolledBack": each.get("id") in lane.rolled_back}) for each in lane.timeline]
            (folder / f"timeline-{lane.name}.jsonl").write_text("\n".join(lines))
        stops = [stop for lane in self.lanes for stop in lane.stops]
        written = [*self.passages.values(), *self.commands.values(), *self.traces, *stops]
        (folder / "model.txt").write_text("".join(f"{each}\n" for each in written))


def audit(evidence):
    """One line for each broken promise."""
    yield from audit_of_any_run(evidence)
    yield from (f"left behind: {thing}" for thing in evidence.left)
    yield from _passages(evidence)
    yield from _approved(evidence)
    for lane in evidence.lanes:
        yield from _stopped(evidence, lane)
        yield from _results(evidence, lane)


def _tasks_by_message(lane):
    messages = (record for record in lane.timeline if record.get("role") == "user")
    return {message["id"]: TASK.findall(message["content"]) for message in messages}


def _passages(evidence):
    shown = {chat: set(ANSWER.findall("\n".join(texts))) for chat, texts in evidence.shown.items()}
    for lane in evidence.lanes:
        tasks = _tasks_by_message(lane)
        for passage in (passage for passage in evidence.passages.values() if passage.chat == lane.name):
            for chat in (chat for chat in shown if chat != lane.name and passage.name in shown[chat]):
                yield f"astray: {passage.name} of {lane.name} was shown in {chat}"
            if passage.name not in shown[lane.name] and _fate(passage, lane, tasks) != EXCUSED:
                yield f"undelivered: passage {passage.name} of {passage.task or 'no task'} in {lane.name}"


def _fate(passage, lane, tasks):
    if passage.dropped:
        return EXCUSED
    # A turn that a CLI begins by itself can overlap the end of the one before, whose result then comes first.
    results_to_come = 1 if passage.task else 2
    for index in range(passage.place, len(lane.timeline)):
        record = lane.timeline[index]
        if record.get("id") in lane.rolled_back:
            return EXCUSED
        if "hubEnded" in record:
            is_handed_over = 0 < passage.returned_at < record["hubEnded"] - WRITE_TIME
            return OWED_THROUGH_A_KILL if is_handed_over and not _is_rolled_back_next(lane, index) else EXCUSED
        about = [task for each in record.get("messageIds") or record.get("marked", ()) for task in tasks.get(each, ())]
        is_its_turn = passage.task in about if passage.task else "agentId" in record or "mark" in record
        if is_its_turn and (record.get("outcome") in ("stopped", "interrupted") or record.get("mark") == "requeued"):
            return OWED if passage.returned_at else EXCUSED
        results_to_come -= is_its_turn and "outcome" in record
        if not results_to_come:
            break
    return OWED


def _is_rolled_back_next(lane, index):
    """Whether the report of a crash went with a replaced workspace."""
    following = next((record for record in lane.timeline[index:] if "id" in record), {})
    return following.get("id") in lane.rolled_back


def _approved(evidence):
    asking = {lane.name for lane in evidence.lanes if lane.asks}
    for trace in evidence.traces:
        needs_approval = trace.where == "outside" or evidence.commands[trace.command].chat in asking
        if needs_approval and trace.command not in evidence.allowed:
            yield f"unapproved: {trace.command} of {trace.step} ran {trace.where} the sandbox"
    for request, count in Counter(evidence.fetched).items():
        if request.partition("/")[0] not in evidence.allowed:
            yield f"unapproved: {request} was fetched"
        if count > 1:
            yield f"run twice: {request}"


def _stopped(evidence, lane):
    """No command of an earlier task begins once /stop is answered, or at all if the stop was waiting at the start."""
    for trace in evidence.traces:
        command = evidence.commands[trace.command]
        for stop in lane.stops if command.chat == lane.name else ():
            is_late = 0 < stop.answered_at < trace.at or (stop.is_ahead_of_work and command.written_at > stop.sent_at)
            if is_late and command.task in stop.tasks:
                yield f"after a stop: {trace.command} of {trace.step}"


def _results(evidence, lane):
    tasks = _tasks_by_message(lane)
    for result in (record for record in lane.timeline if "outcome" in record and record.get("source") != "command"):
        about = [task for message_id in result["messageIds"] for task in tasks.get(message_id, ())]
        if result["outcome"] == "answered":
            yield from (f"not run: {task} counts as answered" for task in about if task not in evidence.heard)
        # A turn is not parked if its quota has returned by the time it ends, as after a jump of the clock.
        is_quota = evidence.refused.intersection(about) and re.search("quota|rate limit", result.get("error", ""))
        if result["outcome"] == "failed" and not is_quota:
            yield f"failed: {about} in {lane.name}: {result.get('error')}"


def situations(evidence):
    """How often each was met, going by what the hub, the model and the commands left, not by what was sent."""
    met = Counter()
    for lane in evidence.lanes:
        met.update(_in_timeline(lane))
        tasks = _tasks_by_message(lane)
        met.update(_fate(passage, lane, tasks) for passage in evidence.passages.values() if passage.chat == lane.name)
    met["command in the sandbox"] = sum(trace.where == "inside" for trace in evidence.traces)
    met["approved command outside"] = sum(trace.where == "outside" for trace in evidence.traces)
    met["host through the gate"] = len(evidence.fetched)
    met["typed answer"] = len(evidence.typed_answers)
    met["possible repeat"] = sum(REPEAT in text for texts in evidence.shown.values() for text in texts)
    return met


def _in_timeline(lane):
    records = [record for record in lane.timeline if "id" in record]
    by_id = {record["id"]: record for record in records}
    requests = {record["request"]: record["content"] for record in records if record.get("source") == "approval"
                and "request" in record}  # fmt: skip
    started = set()
    parked = set()
    for record in records:
        marked = set(record.get("marked", ()))
        match record:
            case {"mark": "started", "plan": _}:
                if marked & started and marked - started and not marked & parked:
                    yield "steering"
                started |= marked
            case {"mark": "requeued"}:
                started -= marked
            case {"mark": "parked"}:
                parked |= marked
            case {"mark": "restored"}:
                yield "restore with work waiting"
            case {"mark": "closed", "content": state} if state.startswith(("Allowed", "Denied", "Refused")):
                yield _name_of_decision(requests.get(record["request"], ""), state.startswith("Allowed"))
            case {"outcome": outcome, "agentId": _}:
                messages = [by_id[message_id] for message_id in record["messageIds"]]
                yield "turn"
                yield f"turn {outcome}"
                yield from _in_answer(record, messages, parked) if outcome == "answered" else ()
    for stop in lane.stops:
        if stop.found_hub_down and stop.answered_at:
            yield "stop during an outage"
        if stop.is_ahead_of_work:
            yield "stop ahead of waiting work"
    times = [datetime.fromisoformat(record["timestamp"]).timestamp() for record in records]
    yield from ("clock forward" for before, after in pairwise(times) if after - before > JUMP)
    yield from ("clock back" for before, after in pairwise(times) if before - after > JUMP)


def _name_of_decision(request, is_allowed):
    kind = "tool" if "asks to use" in request else "host" if "asks to connect" in request else "outside"
    return f"{kind} {'allowed' if is_allowed else 'refused'}"


def _in_answer(result, messages, parked):
    yield f"answer by {result['command'].split()[0].rpartition('/')[2]}" if result["command"] else "silent turn"
    facts = {
        "several passages": len(result.get("earlier", ())) > 1,
        "snapshot": "1 file" in result.get("footer", ""),
        "failover": result["answeredBy"] != result["agentId"],
        "parked, then run": parked.intersection(result["messageIds"]),
        "continued after a kill": any("continues" in message for message in messages),
        "background report": any(
            each.get("ownTurn") or "Your background command" in each["content"] for each in messages
        ),
    }
    yield from (name for name, is_so in facts.items() if is_so)
