"""A program that speaks Claude Code's protocol and does what the last line of its prompt says.

It notes each prompt in `prompts.jsonl`. A file `quota` holds when its quota returns, and `amnesia` loses its sessions.
"""

import json
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path

options = dict(argument.removeprefix("--").partition("=")[::2] for argument in sys.argv[1:])
session, total = options.get("resume") or str(uuid.uuid4()), 0.0


def send(**message):
    print(json.dumps(message), flush=True)


def receive():
    return json.loads(sys.stdin.readline() or sys.exit())


def finish(text, **fields):
    usage = {"usage": {"input_tokens": 100, "output_tokens": 10}, "modelUsage": {}, "total_cost_usd": total}
    send(**{"type": "result", "subtype": "success", "is_error": False, "result": text} | usage | fields)


def assistant(*content, **fields):
    send(type="assistant", message={"content": content}, **fields)


def request(tool, **arguments):
    send(
        type="control_request",
        request_id="r",
        request={"subtype": "can_use_tool", "tool_name": tool, "input": arguments},
    )
    return receive().get("response", {}).get("response")


def act(line):
    """The answer, or None after an interrupt."""
    word, _, rest = line.partition(" ")
    if word == "run":
        answer = request("Bash", command=rest)
        return answer and answer["behavior"]
    if word == "choose":
        answer = request(
            "AskUserQuestion", questions=[{"question": "?", "options": [{"label": x} for x in rest.split()]}]
        )
        return answer and answer["updatedInput"]["answers"]["?"]
    if word == "bulky":
        assistant({"type": "tool_use", "name": "Write", "input": {"content": "x" * 5_000_000}})
    if word == "work":
        Path("child").write_text(str(subprocess.Popen(["sleep", "600"]).pid))
        assistant({"type": "tool_use", "name": "Bash", "input": {"command": "make test"}})
    if word in ("think", "work"):
        send(type="stream_event", parent_tool_use_id=None, event={"delta": {"type": "text_delta", "text": "so far"}})
        receive()
        return None
    return f"got {line}"


receive()
if "resume" in options and Path("amnesia").exists():
    finish("No conversation found", is_error=True)
    sys.exit(1)
send(type="control_response", response={"request_id": "initialize"})
while True:
    if (message := receive())["type"] != "user":
        continue
    prompt = message["message"]["content"]
    with open("prompts.jsonl", "a") as prompts:
        print(json.dumps({"text": prompt, "pid": os.getpid(), "session": session} | options), file=prompts)
    answering = [message["uuid"]]
    send(type="command_lifecycle", command_uuid=message["uuid"], state="started")
    send(type="system", subtype="init", session_id=session, user_message_uuids=answering)
    if prompt == "exhaust":
        assistant({"type": "tool_use", "name": "Bash", "input": {"command": "make deploy"}})
        Path("quota").write_text(str(time.time() + 3600))
    if Path("quota").exists() and (returns := float(Path("quota").read_text())) > time.time():
        send(type="rate_limit_event", rate_limit_info={"status": "rejected", "resetsAt": returns})
        assistant(error="rate_limit")
        finish("limit reached", is_error=True, user_message_uuids=answering)
        continue
    total += 0.25
    answer = "finished" if "cut off" in prompt else act(prompt.splitlines()[-1])
    finish(answer, terminal_reason="completed" if answer else "aborted_streaming", user_message_uuids=answering)
