import json

import httpx
import pytest

from tests.harness import until

HOLD = 'echo "$CLAW_API_URL $CLAW_API_TOKEN" > $CLAW_CHAT_ID.env; until [ -e $CLAW_CHAT_ID.go ]; do sleep 0.05; done'


class Caller:
    """Calls the API with the token of an agent that is kept running."""

    def __init__(self, hub, chat):
        self.hub, self.chat, self.message = hub, chat, hub.post("hold on", chat=chat)
        file = hub.root / f"{chat}.env"
        self.url, self.token = until(lambda: file.exists() and file.read_text().split())

    def post(self, route, body=None, token=None, **options):
        options |= {} if body is None else {"content": json.dumps(body)}
        headers = {"Authorization": f"Bearer {token or self.token}"} | options.pop("headers", {})
        return httpx.post(self.url + route, headers=headers, trust_env=False, verify=False, timeout=60, **options)

    def finish(self):
        (self.hub.root / f"{self.chat}.go").touch()
        self.hub.outcome(self.message, self.chat)


@pytest.fixture
def caller(hub):
    hub.agent(HOLD)

    def start(chat="default"):
        return Caller(hub if hub.process else hub.start(), chat)

    return start
