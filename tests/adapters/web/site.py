"""A hub's web server, as a script with the token sees it."""

import json
import socket
import subprocess
from pathlib import Path

import httpx

from tests.harness import PATIENCE


class Site:
    def __init__(self, hub, **config):
        self.hub, self.config = hub, config
        # The scripted driver comes in as any third party's would.
        info = hub.bin.with_name("plug-ins") / "scripted-1.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text("Name: scripted\nVersion: 1\n")
        (info / "entry_points.txt").write_text("[clawmini.drivers]\nscripted = scripted:driver\n")
        (info.parent / "scripted.py").symlink_to(Path(__file__).with_name("scripted.py"))
        hub.env["PYTHONPATH"] = str(info.parent)

    def __enter__(self):
        self.hub.configure(web={"port": 0} | self.config)
        self.link = self.hub.start().call("web.link")["url"]
        self.url, _, self.token = self.link.partition("/?token=")
        self.port = httpx.URL(self.url).port
        self.api = self.client(Authorization=f"Bearer {self.token}")
        return self

    def __exit__(self, *_):
        self.api.close()

    def client(self, **headers):
        return httpx.Client(base_url=self.url, headers=headers, timeout=PATIENCE, trust_env=False, verify=False)

    def start_again(self, **config):
        """After the hub was stopped, at the same address."""
        self.hub.configure(web=self.config | {"port": self.port} | config)
        self.hub.start()

    def seed(self, chat, records):
        """A chat with a past, which the hub has not opened yet."""
        self.hub.write(f"chats/{chat}/chat.jsonl", "".join(json.dumps(record) + "\n" for record in records))

    def repository(self, name):
        """Its folder. It has one commit, on main."""
        folder = self.hub.root / name
        folder.mkdir(parents=True)
        script = "git init -qb main; git config user.name a; git config user.email a@example.org"
        script += "; git commit -q --allow-empty -m first"
        subprocess.run(["sh", "-ec", script], cwd=folder, env=self.hub.env, check=True)
        return folder


def history(count):
    """Messages m0, m2, … and their answers m1, m3, …"""
    for n in range(count):
        record = {"id": f"m{n}", "role": "user", "content": f"record {n}", "timestamp": "2026-03-01T10:00:00.000Z"}
        yield record | ({"role": "log", "messageId": f"m{n - 1}", "stdout": "", "exitCode": 0} if n % 2 else {})


def taken_port():
    """A listening socket. Its port is free again once it is closed."""
    return socket.create_server(("127.0.0.1", 0))
