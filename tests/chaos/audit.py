"""What must be true after a chaos run."""

import json
import re
from collections import Counter, defaultdict
from itertools import pairwise

TASK = re.compile(r"^([mjs]\d+) [a-z]+$", re.MULTILINE)
ANSWER = re.compile(r"ok-([\w-]+)\.")
REPEAT = "(possible repeat)"
NOT_YET = ("lost", "outcome", "undelivered", "unreported", "untold")  # findings that waiting may clear


def outcomes(evidence):
    """Message id -> the records that settle it."""
    found = defaultdict(list)
    for record in (record for log in evidence.logs.values() for record in log if "outcome" in record):
        for message_id in record.get("messageIds") or [record["messageId"]]:
            found[message_id].append(record)
    return found


def audit(evidence):
    """One line for each broken promise of the run with a shell agent."""
    yield from audit_of_any_run(evidence)
    results = _results(evidence)
    yield from _run_by_the_shell(evidence, results)
    for platform in evidence.sent:
        yield from _answered(evidence, platform, results)


def is_sent_again(message):
    """Whether the hub made it from an earlier message: after a crash, or because its request had ended."""
    return message.get("origin", "").startswith(("continue:", "unasked:"))


def _messages(evidence):
    return [record for log in evidence.logs.values() for record in log if record["role"] == "user"]


def _tasks(evidence):
    """Name -> the messages that hold it."""
    tasks = defaultdict(list)
    for message in _messages(evidence):
        for name in () if is_sent_again(message) else TASK.findall(message["content"]):
            tasks[name].append(message)
    return tasks


def _results(evidence):
    settled = outcomes(evidence)
    return {name: settled[found[0]["id"]][0] for name, found in _tasks(evidence).items() if settled[found[0]["id"]]}


def audit_of_any_run(evidence):
    messages = _messages(evidence)
    settled = outcomes(evidence)
    for message in messages:
        if (count := len(settled[message["id"]])) != 1:
            yield f"outcome: {message['content'][:40]!r} has {count} outcomes"
    yield from _stored_once(evidence, _tasks(evidence), messages)
    yield from (f"run twice: {name}" for name, count in Counter(evidence.diary["ran"]).items() if count > 1)
    for chat in evidence.sent:
        yield from _in_order(evidence, chat)
        yield from _delivered(evidence, chat)
    shown = {name for texts in evidence.shown.values() for text in texts for name in ANSWER.findall(text)}
    yield from (f"undelivered: file {name}" for name in evidence.diary["uploaded"] if name not in shown)


def _stored_once(evidence, tasks, messages):
    promised = [name for sent in evidence.sent.values() for name, _ in sent] + evidence.diary["made"]
    reported = [message for message in messages if message.get("origin", "").startswith("subagent:")]
    # The hub deletes the chats of old sub-agents, so the report is what shows that one was not lost.
    known = {name for name in tasks if name[0] != "s"} | evidence.rolled_back
    known |= {name for message in reported for name in re.findall(r"\bs\d+\b", message["content"])}
    yield from (f"lost: {name}" for name in promised if name not in known)
    yield from (f"let in: {name}" for name in tasks.keys() - set(promised) if name[0] == "m")
    yield from (f"stored twice: {name}" for name, found in tasks.items() if len(found) > 1)
    reports = Counter(message["origin"].split(":")[1] for message in reported)
    yield from (f"reported twice: {chat}" for chat, count in reports.items() if count > 1)
    children = [chat for chat, log in evidence.logs.items() if log and chat not in (*evidence.sent, "default")]
    yield from (f"unreported: {chat}" for chat in children if chat not in reports)


def _run_by_the_shell(evidence, results):
    runs = Counter(evidence.diary["ran"])
    for name, result in results.items():
        if result["outcome"] == "answered" and not (runs[name] and name in _answers_in(result)):
            yield f"not run: {name} counts as answered"
        if result["outcome"] == "failed" and "broke on" not in result.get("stderr", ""):
            yield f"failed: {name}: {result.get('error') or result.get('stderr')}"


def _in_order(evidence, platform):
    place = {name: index for index, (name, _) in enumerate(evidence.sent[platform])}
    names = (step.partition("-")[0] for step in evidence.diary["ran"])
    ran = [name for name in names if name in place]
    yield from (f"order: {b} ran after {a}" for a, b in pairwise(ran) if place[b] < place[a])


def _answered(evidence, platform, results):
    for name, kind in evidence.sent[platform]:
        result = results.get(name, {})
        if kind == "attach" and result.get("outcome") == "answered" and f"f{name[1:]}" not in _answers_in(result):
            yield f"attachment: the agent did not get the file of {name}"


def _delivered(evidence, platform):
    log, texts, seen = evidence.logs.get(platform, []), evidence.shown[platform], {}
    for text in texts:
        for name in set(ANSWER.findall(text)) & seen.keys() if REPEAT not in text else ():
            yield f"unmarked repeat: {name} on {platform}"
        seen |= dict.fromkeys(ANSWER.findall(text))
    due = [name for record in log for name in _answers_in(record)]
    yield from (f"undelivered: {name} on {platform}" for name in due if name not in seen)
    if [name for name in due if name in seen] != [name for name in seen if name in set(due)]:
        yield f"order: answers on {platform} are not in the order of the log"
    for outcome, sign in (("interrupted", "interrupted"), ("failed", "broke on")):
        happened = sum(record.get("outcome") == outcome and sign in json.dumps(record) for record in log)
        if (told := sum(sign in text for text in texts)) < happened:
            yield f"untold: {happened} turns {outcome} on {platform}, and {told} reported"


def _answers_in(record):
    is_answer = record.get("outcome") == "answered" and not record.get("alreadySent")
    return ANSWER.findall(record["content"]) if is_answer else []
