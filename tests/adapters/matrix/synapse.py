"""The real Synapse, and the owner's client, as `.ci/install-matrix` installed them."""

import json
import queue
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
OWNER_ID = "@owner:localhost"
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


@contextmanager
def running(command, folder, **pipes):
    with (folder / f"{Path(command[0]).name}.log").open("w") as log:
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

    def __init__(self, process):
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
def owners_client(folder):
    register("owner")
    script = Path(__file__).with_name("owner.mjs")
    command = [INSTALLED / "node_modules/.bin/node", script, INSTALLED, URL, "owner", PASSWORD]
    with running(command, folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Owner(process)
