from pathlib import Path

import pytest

from tests.harness import until


class Owner:
    """Talks to a hub whose default agent is `asking_driver`, in the sandbox."""

    def __init__(self, hub):
        self.hub = hub
        self._seen = set()

    def agent(self, name=None, **keys):
        settings = {"driver": "asking", "sandbox": True, "directory": "."} | keys
        if name:
            self.hub.write(f"agents/{name}/settings.json", settings)
        else:
            self.hub.configure(defaultAgent=settings)

    def say(self, text, **options):
        result = self.hub.send(text, **options)
        return result.get("error") or result["content"]

    def requests(self, chat="default"):
        return [record for record in self.hub.records(chat, source="approval") if record.get("buttons")]

    def next_request(self, chat="default"):
        request = until(lambda: [r for r in self.requests(chat) if r["id"] not in self._seen], "a request")[0]
        self._seen.add(request["id"])
        return request

    def press(self, record, label, chat="default"):
        [command] = [button["command"] for button in record["buttons"] if button["label"] == label]
        return self.hub.send(command, chat=chat)

    def type(self, text):
        self.hub.call("send", text=text, live=True)

    def answer(self, script, label, chat="default"):
        """Run a script, press a button of its request, and give the agent's answer."""
        message = self.hub.post(script, chat=chat)
        self.press(self.next_request(chat), label, chat)
        return self.hub.outcome(message, chat)["content"]


@pytest.fixture
def owner(hub):
    info = hub.bin.with_name("plug-ins") / "asking-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: asking\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[clawmini.drivers]\nasking = asking_driver:driver\n")
    (info.parent / "asking_driver.py").symlink_to(Path(__file__).with_name("asking_driver.py"))
    hub.env["PYTHONPATH"] = str(info.parent)
    owner = Owner(hub)
    owner.agent()
    hub.start()
    return owner
