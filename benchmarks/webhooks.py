"""Webhooks at the usual size, and at ten times it."""

import json
import urllib.request
from functools import partial

from benchmarks.measure import command, medians, ratio, workspace
from hub.control import client
from tests.harness import CLAWMINI

HOOKS = 10
COMMITS = 100  # about 20 kB, as in a push from GitHub
ROUNDS = 20  # a chat takes 30 deliveries at once


class Sender:
    """A hub with webhooks, of which one notifies and one wakes the agent, each in a chat of its own."""

    def __init__(self, hub, scale):
        self.hub = hub.start()
        commits = [{"id": f"{number:040x}", "message": "Mend it. " * 15} for number in range(COMMITS * scale)]
        self.body = json.dumps({"commits": commits}).encode()
        self.notifying = self.add("notifying", "news", "")
        self.waking = self.add("waking", "work", "Look into it.")
        for number in range(HOOKS * scale - 2):
            self.add(f"other-{number}", "default", "")

    def add(self, name, chat, instruction):
        self.hub.send("hi", chat=chat)
        body = {"action": "add", "name": name, "chat": chat, "instruction": instruction, "secret": ""}
        return client.call(self.hub.workspace, "hooks", body)["url"]

    def deliver(self, url):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, self.body).close()

    def notify(self):
        self.deliver(self.notifying)

    def wake(self):
        self.deliver(self.waking)
        self.hub.send("hi", chat="work")  # it is answered after the delivery's turn

    def list_in_chat(self):
        self.hub.send("/hooks")

    def list_in_terminal(self):
        command(self.hub, CLAWMINI, "hooks", "list")()


def main():
    with workspace() as usual, workspace() as large:
        senders = (Sender(large, 10), Sender(usual, 1))
        print(f"{HOOKS * 10} webhooks and {COMMITS * 10:,} commits in a body, to a tenth of each:")
        actions = {
            "a delivery that notifies": Sender.notify,
            "one that wakes the agent, and a turn after it": Sender.wake,
            "/hooks": Sender.list_in_chat,
            "hooks list": Sender.list_in_terminal,
        }
        for what, action in actions.items():
            ratio(f"  {what}", *medians(*(partial(action, sender) for sender in senders), rounds=ROUNDS))


if __name__ == "__main__":
    main()
