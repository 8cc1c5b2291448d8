"""Programs that stand in for an agent CLI and for the service managers, on a test's own PATH."""

import sys

CLAUDE = """
import json, os, sys
def say(**message): print(json.dumps(message), flush=True)
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "control_request":
        offer = {"models": [{"value": "opus"}, {"value": "haiku"}]}
        reply = {"subtype": "success", "request_id": message["request_id"], "response": offer}
        say(type="control_response", response=reply)
        continue
    say(type="system", subtype="init", session_id="0b5c1d52-7a0e-4c39-9f55-3d1f0e6a8b47")
    failure = os.environ.get("STAND_IN_FAILURE")
    say(
        type="result", subtype="success", is_error=bool(failure), result=failure or f"Hello from {os.getcwd()}",
        total_cost_usd=0, modelUsage={}, usage={"output_tokens": 1},
    )
"""

# As the real ones do, it starts the hub from the file alone, with none of the caller's environment.
MANAGER = """
import json, os, plistlib, re, signal, subprocess, sys, time
from pathlib import Path
home, words = Path.home(), sys.argv[1:]
with open(home / "calls", "a") as calls: print(*words, file=calls)
if (home / "no-bus").exists(): sys.exit("Failed to connect to bus: No medium found")

def unquoted(line):
    words = (word.replace("%%", "%") for word in re.findall('"([^"]*)"', line))
    return [re.sub(r"\\\\x(..)", lambda match: chr(int(match[1], 16)), word) for word in words]

if words[0] == "print" and words[1].count("/") == 1: sys.exit(125 * (home / "no-desktop").exists())

leaving = home / "leaving"  # launchd keeps a label for a while after `bootout`: here, until it has been asked once
if "bootout" in words: leaving.touch()
if leaving.exists() and "bootstrap" in words: sys.exit("Bootstrap failed: 5: Input/output error")
if leaving.exists() and "print" in words: sys.exit(leaving.unlink())

if "restart" in words or "bootstrap" in words:
    if "restart" in words:
        lines = (home / ".config/systemd/user" / words[-1]).read_text().splitlines()
        [argv] = [unquoted(line.replace("$$", "$")) for line in lines if line.startswith("ExecStart=")]
        env = dict(unquoted(line)[0].split("=", 1) for line in lines if line.startswith("Environment="))
    else:
        plist = plistlib.loads(Path(words[-1]).read_bytes())
        argv, env = plist["ProgramArguments"], plist["EnvironmentVariables"]
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    hub = subprocess.Popen(argv, cwd="/", env={"HOME": str(home)} | env, start_new_session=True, **quiet)
    (home / "pid").write_text(str(hub.pid))
elif "disable" in words or "bootout" in words:
    import psutil
    process = psutil.Process(int((home / "pid").read_text()))
    (home / "pid").unlink()
    process.terminate()
    try:
        while process.status() != psutil.STATUS_ZOMBIE: time.sleep(0.02)
    except psutil.NoSuchProcess:
        pass
elif "is-enabled" in words or "print" in words:
    sys.exit(not (home / "pid").exists())
"""


LOGINCTL = """
import sys
from pathlib import Path
linger = Path.home() / "linger"
if "show-user" in sys.argv: print("Linger=yes" if linger.exists() else "Linger=no")
elif (Path.home() / "no-polkit").exists(): sys.exit("Could not enable linger: Access denied")
else: linger.touch()
"""


def install(folder, name, source, interpreter=sys.executable):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(f"#!{interpreter}\n{source}")
    (folder / name).chmod(0o755)
