"""Stands between a driver and its CLI, to record what they say or to play the CLI's part again.

    tape.py record FILE NAMES COMMAND...
    tape.py play FILE NAMES

A tape has a line for each line that passed: `> ` to the CLI, `< ` from it, `! ` its stderr, `= ` its exit code.
NAMES is a JSON object. On tape its keys stand for its values, which differ from run to run.
"""

import json
import re
import subprocess
import sys
import threading

# These say how the CLI is set up. Only a real CLI can judge them, so a change there spoils no recording.
NOT_COMPARED = {"config", "clientInfo", "mcpServers"}
MESSAGE_ID = r'"uuid": "([^"]+)"'  # new in every run. The CLI's later lines are played with the new one


def record(path, names, command):
    tape = open(path, "w", buffering=1)  # noqa: SIM115 - a signal usually ends this process
    cli = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    lock = threading.Lock()

    def relay(mark, source, sink):
        for line in source:
            text = line.decode(errors="replace").rstrip("\n")
            for name, value in names.items():
                text = text.replace(value, name)
            with lock:
                tape.write(f"{mark} {text}\n")
            sink.write(line)
            sink.flush()

    stdin = open(0, "rb", closefd=False)  # noqa: SIM115 - not sys.stdin, whose lock Python wants when it exits
    streams = ((">", stdin, cli.stdin), ("<", cli.stdout, sys.stdout.buffer), ("!", cli.stderr, sys.stderr.buffer))
    threads = [threading.Thread(target=relay, args=stream, daemon=True) for stream in streams]
    for thread in threads:
        thread.start()
    code = cli.wait()
    for thread in threads[1:]:
        thread.join(2)
    tape.write(f"= {code}\n")
    return code


def essence(line):
    return json.loads(line, object_hook=lambda found: {k: v for k, v in found.items() if k not in NOT_COMPARED})


def play(path, names):
    with open(path) as tape:
        for line in tape:
            mark, text = line[0], line[2:]
            for name, value in names.items():
                text = text.replace(name, value)
            if mark == "=":
                return int(text)
            if mark != ">":
                print(text, end="", file=sys.stdout if mark == "<" else sys.stderr, flush=True)
                continue
            sent = sys.stdin.readline()
            for recorded, new in zip(re.findall(MESSAGE_ID, text), re.findall(MESSAGE_ID, sent), strict=False):
                names[recorded] = new
                text = text.replace(recorded, new)
            if not sent or essence(sent) != essence(text):
                return complain(path, f"The driver sent\n{sent}but the recording has\n{text}")
    if sent := sys.stdin.readline():
        return complain(path, f"The driver sent\n{sent}after the recording's end.")
    return 0


def complain(path, what):
    return f"{path}: {what}\nIf that is right, record it again with CLAWMINI_TEST_RECORD=1."


if __name__ == "__main__":
    mode, path, names, *command = sys.argv[1:]
    sys.exit(record(path, json.loads(names), command) if mode == "record" else play(path, json.loads(names)))
