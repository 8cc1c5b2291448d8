"""The real Synapse, and the owner's client, as `.ci/install-matrix` installed them."""

import functools
import json
import queue
import secrets
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.harness import until

INSTALLED = Path(__file__).parents[3] / ".cache/matrix"
PORT = 8008  # the network namespace is the tests' own
URL = f"http://127.0.0.1:{PORT}"
PASSWORD = "made-up password"
UNLIMITED = {"per_second": 1000, "burst_count": 1000}


def call(method, path, token="", **body):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    response = httpx.request(
        method, f"{URL}/_matrix/client/v3/{path}", json=body, headers=headers, trust_env=False, verify=False, timeout=60
    )
    assert response.is_success, response.text
    return response.json()


def register(name):
    return call("POST", "register", username=name, password=PASSWORD, auth={"type": "m.login.dummy"})


@functools.cache
def stranger():
    return register("stranger")


def room_of(account, invited):
    return call("POST", "createRoom", account["access_token"], invite=[invited])["room_id"]


def send_plain(token, room, text, **fields):
    path = f"rooms/{room}/send/m.room.message/{secrets.token_hex(8)}"
    return call("PUT", path, token, msgtype="m.text", body=text, **fields)["event_id"]


@contextmanager
def running(command, folder, **pipes):
    with (folder / f"{Path(command[0]).name}.log").open("a") as log:
        process = subprocess.Popen(command, cwd=folder, env={"HOME": str(folder)}, stderr=log, text=True, **pipes)
    with process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def homeserver(folder):
    assert (INSTALLED / "installed").exists(), "Run .ci/install-matrix first."
    listener = {"port": PORT, "bind_addresses": ["127.0.0.1"], "type": "http", "resources": [{"names": ["client"]}]}
    config = {
        "server_name": "localhost",
        "listeners": [listener],
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "media_store_path": str(folder / "media"),
        "signing_key": "ed25519 test " + "A" * 43,
        "macaroon_secret_key": "made up",
        "log_config": str(folder / "log.yaml"),
        "presence": {"enabled": False},
        "report_stats": False,
        "trusted_key_servers": [],
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        "rc_message": UNLIMITED,
        "rc_registration": UNLIMITED,
        "rc_room_creation": UNLIMITED,
        "rc_login": {"address": UNLIMITED, "account": UNLIMITED},
        "rc_joins": {"local": UNLIMITED},
        "rc_invites": {"per_room": UNLIMITED, "per_user": UNLIMITED, "per_issuer": UNLIMITED},
    }
    (folder / "log.yaml").write_text(json.dumps({"version": 1, "disable_existing_loggers": False}))  # only warnings
    (folder / "synapse.yaml").write_text(json.dumps(config))
    command = [INSTALLED / "synapse/bin/python", "-m", "synapse.app.homeserver", "-c", "synapse.yaml"]
    with running(command, folder) as process:

        def answers():
            assert process.poll() is None, (folder / "python.log").read_text()
            with suppress(httpx.TransportError):
                return call("GET", "login")

        until(answers, "Synapse", seconds=150)
        yield


class Owner:
    """`owner.mjs`. Calling it runs one of its commands, and `listener` is given each event that it reads."""

    def __init__(self, process, user_id):
        self.id = user_id
        self._process = process
        self._results = queue.Queue()
        self.listener = lambda event: None
        threading.Thread(target=self._read, daemon=True).start()

    def __call__(self, *command):
        print(json.dumps(command), file=self._process.stdin, flush=True)
        answer = self._results.get(timeout=90)
        assert "error" not in answer, answer["error"]
        return answer["result"]

    def _read(self):
        for line in map(json.loads, self._process.stdout):
            if "event" in line:
                self.listener(line["event"])
            else:
                self._results.put(line)
        self._results.put({"error": "The owner's client has ended. See node.log."})


@contextmanager
def session(folder, name, cross_signing=True):
    """A new login of that user. With `cross_signing`, it makes the account's identity, and is as strict as can be."""
    script = Path(__file__).with_name("owner.mjs")
    command = [INSTALLED / "node_modules/.bin/node", script, INSTALLED, URL, name, PASSWORD, json.dumps(cross_signing)]
    with running(command, folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        client = Owner(process, f"@{name}:localhost")
        client("device")  # waits until it has published its keys
        yield client
