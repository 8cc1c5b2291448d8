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
quota = Path(os.environ.get("QUOTA_FILE", "quota"))


def send(**message):
    """It goes out when the program next waits, so that a hub which suspends it finds no half of a step."""
    print(json.dumps(message))


def receive():
    sys.stdout.flush()
    return json.loads(sys.stdin.readline() or sys.exit())


def finish(text, **fields):
    usage = {"usage": {"input_tokens": 100, "output_tokens": 10}, "modelUsage": {}, "total_cost_usd": total}
    send(**{"type": "result", "subtype": "success", "is_error": False, "result": text} | usage | fields)


def assistant(*content, **fields):
    send(type="assistant", message={"content": content}, **fields)


def ask(request_id, tool, **arguments):
    send(
        type="control_request",
        request_id=request_id,
        request={"subtype": "can_use_tool", "tool_name": tool, "input": arguments},
    )


def wait_for(name):
    sys.stdout.flush()
    while not Path(name).exists():
        time.sleep(0.02)
    Path(name).unlink()


def wait_for_interrupt():
    """A message that comes meanwhile is never taken in, and can be withdrawn."""
    while (control := receive().get("request", {})).get("subtype") != "interrupt":
        if control.get("subtype") == "cancel_async_message":
            send(type="command_lifecycle", command_uuid=control["message_uuid"], state="cancelled")


def request(tool, **arguments):
    ask("r", tool, **arguments)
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
    if word == "withdraw":
        ask("r", "Bash", command="make")
        wait_for("withdraw")
        send(type="control_cancel_request", request_id="r")
        wait_for("finish")
    if word == "both":
        for command in rest.split():
            ask(command, "Bash", command=command)
        return " ".join(receive()["response"]["response"]["behavior"] for _ in rest.split())
    if word == "say":
        text, _, then = rest.partition(" | ")
        assistant({"type": "text", "text": text})
        send(type="stream_event", parent_tool_use_id=None, event={"delta": {"stop_reason": "tool_use"}})
        return act(then)
    if word == "unseen":  # a command that no event tells of
        sys.stdout.flush()
        subprocess.run(rest, shell=True, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        return act("think")
    if word == "listen":  # in a tool, until a message joins the turn
        assistant({"type": "tool_use", "name": "Bash", "input": {"command": "make test"}})
        joining = receive()
        answering.append(joining["uuid"])
        send(type="command_lifecycle", command_uuid=joining["uuid"], state="started")
        return act(joining["message"]["content"])
    if word == "bulky":
        assistant({"type": "tool_use", "name": "Write", "input": {"content": "x" * 5_000_000}})
    if word == "work":
        Path("child").write_text(str(subprocess.Popen(["sleep", "600"]).pid))
        assistant({"type": "tool_use", "name": "Bash", "input": {"command": "make test"}})
    if word in ("think", "work"):
        send(type="stream_event", parent_tool_use_id=None, event={"delta": {"type": "text_delta", "text": "so far"}})
        wait_for_interrupt()
        return None
    return f"got {line}"


greeting = receive()
if "resume" in options and Path("amnesia").exists():
    finish("No conversation found", is_error=True)
    sys.exit(1)
send(type="control_response", response={"request_id": greeting["request_id"]})
while True:
    message = receive()
    if message.get("request", {}).get("subtype") == "get_settings":
        send(type="control_response", response={"request_id": message["request_id"], "response": {"applied": options}})
    if message["type"] != "user":
        continue
    prompt = message["message"]["content"]
    if prompt.startswith("[The owner's time: "):
        options["time"], _, prompt = prompt.partition("\n\n")
    with open("prompts.jsonl", "a") as prompts:
        print(json.dumps({"text": prompt, "pid": os.getpid(), "session": session} | options), file=prompts)
    answering = [message["uuid"]]
    send(type="command_lifecycle", command_uuid=message["uuid"], state="started")
    send(type="system", subtype="init", session_id=session, user_message_uuids=answering)
    if prompt == "race":  # its tool crosses the interrupt
        wait_for_interrupt()
        assistant({"type": "tool_use", "name": "Bash", "input": {"command": "make deploy"}})
        finish(None, terminal_reason="aborted_tools", user_message_uuids=answering)
        continue
    if prompt == "exhaust":
        assistant({"type": "tool_use", "name": "Bash", "input": {"command": "make deploy"}})
        quota.write_text(str(time.time() + 3600))
    if quota.exists() and (returns := float(quota.read_text())) > time.time():
        send(type="rate_limit_event", rate_limit_info={"status": "rejected", "resetsAt": returns})
        assistant(error="rate_limit")
        finish("limit reached", is_error=True, user_message_uuids=answering)
        continue
    if prompt.endswith("refuse the picture"):
        finish("API Error: 400 Could not process image", is_error=True, user_message_uuids=answering)
        continue
    if prompt == "late":  # it comes to a tool just as it is interrupted
        wait_for_interrupt()
        assistant({"type": "text", "text": "Building it."}, {"type": "tool_use", "name": "Bash", "input": {}})
        finish(None, terminal_reason="aborted_streaming", user_message_uuids=answering)
        continue
    total += 0.25
    answer = "finished" if "cut off" in prompt else act(prompt.splitlines()[-1])
    finish(answer, terminal_reason="completed" if answer else "aborted_streaming", user_message_uuids=answering)
    if prompt.startswith("later "):  # once there is a file `wake`, it does the rest in a turn of its own
        wait_for("wake")
        total += 0.25
        send(type="system", subtype="init", session_id=session, user_message_uuids=[])
        answer = act(prompt.removeprefix("later "))
        finish(answer, terminal_reason="completed" if answer else "aborted_streaming", user_message_uuids=[])
