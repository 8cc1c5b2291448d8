"""A real hub in a workspace of its own, driven as a user drives it."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil

from hub.control import client, lock
from hub.workspace.paths import Workspace

CLAWMINI = str(Path(sys.executable).with_name("clawmini"))
PATIENCE = 60
# Tests get these programs and no others, so none can find an agent CLI that the machine happens to have.
TOOLS = """sh bash env cat echo printf sleep head tail tr wc grep sed awk cut sort seq yes touch mkdir rm mv cp ln ls
    chmod date true false test kill dd mkfifo readlink dirname basename tee uname id setsid git bwrap ffmpeg"""


def until(condition, what="", seconds=PATIENCE):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what or condition}"
        time.sleep(0.02)
    return value


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Hub:
    """`root` is the workspace, and `home` its `.clawmini`. Change `env` before `start`."""

    def __init__(self, folder, name="work space"):
        self.root, self.bin = folder / name, folder / "bin"
        self.home = self.root / ".clawmini"
        for made in (self.root, self.bin, folder / "home"):
            made.mkdir(parents=True, exist_ok=True)
        for tool in TOOLS.split():
            if (found := shutil.which(tool)) and not (self.bin / tool).exists():
                (self.bin / tool).symlink_to(found)
        path = f"{self.bin}{os.pathsep}{Path(sys.executable).parent}"
        self.env = {"PATH": path, "HOME": str(folder / "home"), "LANG": "C.UTF-8", "TZ": "UTC"}
        self.workspace, self.process, self.program = Workspace(self.root), None, CLAWMINI

    def init(self):
        from hub.workspace.creation import init

        init(self.workspace)
        return self

    def cli(self, *args, stdin="", code=0):
        """Run `clawmini` in the workspace. It must exit with `code`, unless that is None."""
        options = {"cwd": self.root, "env": self.env, "capture_output": True, "text": True, "timeout": PATIENCE}
        done = subprocess.run([self.program, *map(str, args)], input=stdin, **options)
        assert code in (None, done.returncode) and "Traceback" not in done.stderr, done
        return done

    def write(self, path, value):
        """Replace a file under `.clawmini` with text or JSON."""
        target = self.home / path
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(".draft")
        draft.write_text(value if isinstance(value, str) else json.dumps(value))
        draft.replace(target)

    def read(self, path):
        return json.loads((self.home / path).read_text()) if (self.home / path).exists() else {}

    def configure(self, path="settings.json", **keys):
        self.write(path, self.read(path) | keys)

    def agent(self, command, name=None, **keys):
        """Make a shell command the default agent, or a named one."""
        settings = {"commands": {"new": command} | keys.pop("commands", {})} | keys
        if name:
            self.write(f"agents/{name}/settings.json", settings)
            (self.root / name).mkdir(exist_ok=True)
        else:
            self.configure(defaultAgent=settings)

    def start(self, prefix=()):
        """Serve until `stop` or `kill`. Returns once every plug-in has started."""
        argv = [*prefix, self.program, "serve", "--quiet"]
        self.process = subprocess.Popen(argv, cwd=self.root, env=self.env, stdin=subprocess.DEVNULL)
        until(lambda: self.process.poll() is not None or client.is_running(self.workspace), "the hub to start")
        self.call("status")
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()
        lock.is_free(self.workspace, PATIENCE)  # a child that it had just forked holds the socket until it execs

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0, self.log

    def call(self, name, **body):
        running = self.process and self.process.poll() is None
        assert running or client.is_running(self.workspace), f"the hub is not running\n{self.log}"
        return client.call(self.workspace, name, body)

    def send(self, text, **options):
        """The record that settles the message. Options: chat, agent, session, files."""
        return self.call("send", text=text, wait=True, **options)["result"]

    def post(self, text, **options):
        """Store a message without waiting. Returns its id."""
        return self.call("send", text=text, **options)["stored"]

    def records(self, chat="default", **fields):
        """The log's records that have these values."""
        from hub.chatlog.reader import forward

        found = (stored.raw for stored in forward(self.workspace.chat_log(chat)))
        return [record for record in found if fields.items() <= record.items()]

    def wait_for(self, chat="default", **fields):
        """The first record that has these values."""
        return until(lambda: self.records(chat, **fields), f"a record with {fields}")[0]

    def outcome(self, message_id, chat="default"):
        return until(lambda: [r for r in self.records(chat) if message_id in r.get("messageIds", ())], "an outcome")[0]

    @property
    def log(self):
        return self.workspace.hub_log.read_text() if self.workspace.hub_log.exists() else ""

    def close(self):
        """End the hub, also one that the CLI started, and everything that it ran."""
        from hub.processes.orphans import sweep

        if self.process and self.process.poll() is None:
            self.kill()
        elif self.home.is_dir() and client.is_running(self.workspace):
            with contextlib.suppress(client.HubGone):
                pid = self.call("status")["pid"]
                psutil.Process(pid).kill()
                until(lambda: not is_alive(pid), "the hub to end")  # a running hub's children are not swept
        sweep(self.workspace.run / "children")
