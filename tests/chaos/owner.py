"""The owner's thumb: it answers the requests and the notices that the apps show, and remembers what it allowed."""

import asyncio
import re
import time

from tests.adapters.rig import OWNER

AGAIN_AFTER = 4  # seconds. Discord loses a press that the bot is not there for


class Owner:
    def __init__(self, lanes, kinds, random):
        self.allowed = set()  # commands such as c8, and hosts such as m12.example
        self._lanes = {(lane.app.name, lane.thread): lane for lane in lanes}
        self._apps = {lane.app.name: lane.app for lane in lanes}
        self._kinds = kinds  # of each task
        self._random = random
        self._read = dict.fromkeys(self._apps, 0)
        self._showing = {}  # chat -> its latest request or parked notice
        self._due = {}  # chat -> when to press a button of that
        self._untouched = set()  # the chats where that is yet to be answered

    async def run(self):
        while True:
            self._look()
            for lane in self._lanes.values():
                if self._due.get(lane.name, float("inf")) < time.monotonic():
                    self._due[lane.name] = time.monotonic() + AGAIN_AFTER
                    self._answer(lane, self._showing[lane.name])
            await asyncio.sleep(0.02)

    def say_yes(self, lane, words):
        """That counts for the request that is showing, and for no later one."""
        self._look()
        if lane.name in self._showing:
            self.allowed.update(_subjects(self._showing[lane.name]))
        lane.type(words)

    def _look(self):
        for name, app in self._apps.items():
            for event in app.events[self._read[name] :]:
                lane = self._lanes.get((name, event.thread))
                if lane and event.kind == "send" and {"Try now", "Tea", "No", "Deny"} & event.buttons.keys():
                    self._showing[lane.name] = event
                    self._untouched.add(lane.name)
                    is_left_to_wait = "Try now" in event.buttons and self._latest_kind(lane) == "park"
                    self._due[lane.name] = time.monotonic() + (AGAIN_AFTER if is_left_to_wait else 0)
            self._read[name] = len(app.events)

    def _answer(self, lane, event):
        is_first = lane.name in self._untouched
        self._untouched.discard(lane.name)
        if not (lane.catch_up().waits_for_owner or is_first):
            del self._due[lane.name]
            return
        task = re.search(r"\bm\d+", event.text)
        is_typed = is_first and self._random.random() < 0.3
        if "Try now" in event.buttons:
            hands_over = is_first and self._latest_kind(lane) == "failover" and not lane.asks
            self._press(lane, event, "Continue with" if hands_over else "Try now")
        elif "Tea" in event.buttons and is_first:
            lane.type(f"a{task[0][1:]} coffee")
        elif "Tea" in event.buttons:
            self._press(lane, event, "Tea")
        elif self._kinds[task[0]] in ("deny", "refuse"):
            self._press(lane, event, "Deny", "No")
        elif is_typed:
            self.say_yes(lane, self._random.choice(["yes", "/approve"]))
        else:
            self.allowed.update(_subjects(event))
            self._press(lane, event, "Allow", "Run it", "This once")

    def _latest_kind(self, lane):
        return next((kind for _, kind in reversed(lane.sent) if kind in ("park", "failover")), "")

    def _press(self, lane, event, *labels):
        """The first button that begins with one of these. A notice that offers no other CLI has only Try now."""
        fitting = [data for label, data in event.buttons.items() if label.startswith(labels)]
        lane.app.press(OWNER, event.message_id, fitting[0] if fitting else event.buttons["Try now"])


def _subjects(request):
    return re.findall(r"\bc\d+\b|\bm\d+\.example", request.text)
