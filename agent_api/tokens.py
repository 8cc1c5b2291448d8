"""One token for each agent process. It stands for that process's plan, and dies shortly after the process does."""

import asyncio
import hashlib
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager

from itsdangerous import BadData, URLSafeSerializer

from hub.api import Plan, Unauthorized

GRACE = 2.0  # seconds, for a last `clawmini-lite log ... &`


class Tokens:
    def __init__(self) -> None:
        # The key is never stored: no agent can read it, and no token outlives the hub.
        self._serializer = URLSafeSerializer(secrets.token_bytes(32), signer_kwargs={"digest_method": hashlib.sha256})
        self._live: dict[str, Plan] = {}

    @contextmanager
    def issued(self, plan: Plan) -> Iterator[str]:
        claims = {"chatId": plan.chat_id, "agentId": plan.agent.id, "sessionId": plan.session_id}
        token = self._serializer.dumps(claims | {"timestamp": int(time.time() * 1000), "id": secrets.token_hex(8)})
        self._live[token] = plan
        try:
            yield token
        finally:
            asyncio.get_running_loop().call_later(GRACE, self._live.pop, token)

    def check(self, authorization: str) -> Plan:
        scheme, _, token = authorization.partition(" ")
        try:
            self._serializer.loads(token if scheme.lower() == "bearer" and token.isascii() else "")
        except BadData:
            raise Unauthorized("Send the CLAW_API_TOKEN that this hub gave you, as `Authorization: Bearer`.") from None
        if token not in self._live:
            raise Unauthorized("This token has expired: the agent process that it was given to has ended.")
        return self._live[token]
