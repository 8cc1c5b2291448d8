"""What a task costs its owner in taps and notifications, and what the sandbox costs it in time.

The real Claude Code does a Python, a Node and a C task through the Telegram emulator, with what set-up chooses. Run
`python -m benchmarks.attention` as root, after `.ci/install-agent-clis`. It needs npm and gcc.
"""

import argparse
import asyncio
import io
import json
import sys
import tarfile
import time
import zipfile
from dataclasses import dataclass
from statistics import median

from aiohttp import web

from benchmarks.measure import figure, ratio
from tests.day.phone import new_phone
from tests.emulators.events import until
from tests.emulators.internet import PUBLIC, site
from tests.hub.drivers.clis.claude import CLI as CLAUDE

INDEX = "http://packages.example"
WHEEL = "seven-1.0-py3-none-any.whl"
DONE = "The task is done: I made three changes, and each is tested and committed."


@dataclass(frozen=True)
class Task:
    files: dict[str, str]
    install: tuple[str, str]
    source: str
    edit: str  # a line to add to the source, with {} for a number
    build: str
    test: str

    def steps(self):
        """Twenty commands."""
        steps = ["ls -R", "git log --oneline", f"cat {self.source}", *self.install]
        for number in range(3):
            edit = f"echo '{self.edit.format(number)}' >> {self.source}"
            steps += [edit, self.build, self.test, "git diff", f"git commit -qam 'Change {number}'"]
        return steps


TASKS = {
    "Python": Task(
        {"app.py": "import seven\nassert seven.VALUE == 7\n", ".gitignore": ".venv\n__pycache__\n"},
        ("python3 -m venv .venv", f".venv/bin/pip install -q -i {INDEX}/simple --trusted-host packages.example seven"),
        "app.py",
        "a{} = 1",
        ".venv/bin/python -m compileall -q app.py",
        ".venv/bin/python app.py",
    ),
    "Node": Task(
        {
            "app.js": 'require("assert").equal(require("seven"), 7);\n',
            "package.json": '{"scripts": {"test": "node app.js"}}\n',
            ".gitignore": "node_modules\n",
        },
        (f"npm install --no-save --no-audit --registry {INDEX} seven", "ls node_modules"),
        "app.js",
        "const a{} = 1;",
        "node --check app.js",
        f"npm test --registry {INDEX}",
    ),
    "C": Task(
        {"app.c": '#include "seven.h"\nint main(void) { return SEVEN != 7; }\n', ".gitignore": "app\nseven.h\n"},
        (f"curl -sfO {INDEX}/seven.h", "cat seven.h"),
        "app.c",
        "int a{};",
        "make app",
        "./app",
    ),
}


def wheel():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("seven.py", "VALUE = 7\n")
        archive.writestr("seven-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: seven\nVersion: 1.0\n")
        archive.writestr("seven-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("seven-1.0.dist-info/RECORD", "")
    return content.getvalue()


def node_package():
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        files = {"package.json": b'{"name": "seven", "version": "1.0.0"}', "index.js": b"module.exports = 7;"}
        for name, data in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return content.getvalue()


async def serve_package(request):
    version = {"name": "seven", "version": "1.0.0", "dist": {"tarball": f"{INDEX}/seven.tgz"}}
    listing = {"name": "seven", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    served = {
        "/simple/seven/": ("text/html", f'<a href="/{WHEEL}">{WHEEL}</a>'.encode()),
        f"/{WHEEL}": ("application/zip", wheel()),
        "/seven": ("application/json", json.dumps(listing).encode()),
        "/seven.tgz": ("application/gzip", node_package()),
        "/seven.h": ("text/plain", b"#define SEVEN 7\n"),
    }
    if request.path not in served:
        return web.Response(status=404)
    kind, body = served[request.path]
    return web.Response(body=body, content_type=kind)


async def work(phone, name, task):
    """The seconds, taps and notifications of one task in a new project. The owner allows each host for good."""
    folder = phone.repository(name, task.files)
    await phone.ask(f"/project {folder}", "Opened")
    script = "".join(f"[[run: {step} || echo {number} >> failed]]" for number, step in enumerate(task.steps()))
    taps = phone.taps
    before = len(phone.notifications)
    read = before
    began = time.monotonic()
    phone.type(f"{script}[[say: {DONE}]]")
    while DONE not in (news := (await until(lambda read=read: phone.notifications[read:], 300))[0]).text:
        phone.tap(news, "Always everywhere")
        read += 1
    if (folder / "failed").exists() or phone.git(folder, "rev-list", "--count", "HEAD") != "4":
        raise SystemExit(f"The {name} task failed.\n{phone.transcript()}\n{phone.model.requests[-1].text[-6000:]}")
    return news.at - began, phone.taps - taps, len(phone.notifications) - before


async def measure(name, task, rounds):
    async with new_phone(CLAUDE) as phone, site(PUBLIC, 80, serve_package):
        phone.hub.env["PATH"] = f"{sys.base_prefix}/bin:{phone.hub.env['PATH']}"  # a Python that has `venv`
        await phone.set_up(CLAUDE)
        _, taps, notifications = await work(phone, "first", task)
        figure(f"{name}, 20 steps and one new host: taps", taps, "", 1)
        figure("  notifications", notifications, "", 2)
        walled = []
        bare = []
        for number in range(rounds):
            for sandbox, results in ((True, walled), (False, bare)):
                approvals = "auto" if sandbox else "never"
                phone.hub.configure("agents/default/settings.json", sandbox=sandbox, approvals=approvals)
                results.append(await work(phone, f"{approvals}{number}", task))
        figure("  once the host is known: taps", max(taps for _, taps, _ in walled), "", 0)
        figure("  notifications", max(count for *_, count in walled), "", 1)
        seconds = [median(seconds for seconds, *_ in results) for results in (walled, bare)]
        ratio("  time, against no sandbox", *seconds, 1.2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="with and without the sandbox (default: %(default)s)")
    rounds = parser.parse_args().rounds
    for name, task in TASKS.items():
        asyncio.run(measure(name, task, rounds))  # a loop's threads stay in the network namespace that they began in
