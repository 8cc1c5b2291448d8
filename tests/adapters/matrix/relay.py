"""What the bot takes for its homeserver: a relay in front of Synapse, which is where the faults are made."""

import asyncio
import json
from collections import defaultdict

import aiohttp
from aiohttp import web
from yarl import URL

from tests.adapters.matrix import synapse
from tests.adapters.rig import OWNER
from tests.emulators import events
from tests.emulators.events import Event, until
from tests.emulators.serving import Faulty, listen


class Relay(Faulty):
    nonce_seconds = 1800  # set it to 0, and Synapse knows no earlier transaction id

    def __init__(self):
        super().__init__()
        self.ready = asyncio.Event()
        self.offline = False
        self.alter = lambda value: value  # is given each JSON object of an answer, and returns what the bot gets
        self._hidden = set()  # events that are left out of syncs
        self._repeats = defaultdict(list)  # by room, the events to put into its next sync
        self._senders = {}  # events that are shown as someone else's
        self._clock_offsets = {}  # of the events that were sent at a known offset

    async def __aenter__(self):
        app = web.Application(client_max_size=8 << 20)
        app.router.add_route("*", "/{path:.*}", self._relay)
        app.on_response_prepare.append(events.set_date)
        self._session = aiohttp.ClientSession()
        self._runner, address = await listen(app)
        self.url = f"http://{address}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()
        await self._session.close()

    def fail_next(self, n=1, status=429, retry_after=0.2):
        self._faults += [(status, {"errcode": "M_UNKNOWN", "retry_after_ms": retry_after * 1000})] * n

    async def _relay(self, request):
        if self.offline:
            raise web.HTTPServiceUnavailable
        if "/media/download/" in request.path:
            await self._before_download()
        if "/typing/" in request.path:
            self.events.append(Event("typing", OWNER, 0, "", {}))
        if request.query.get("timeout", "0") != "0":
            self.ready.set()
        fault = self._faults.pop(0) if self._faults and "/send/m.room." in request.path else None
        if isinstance(fault, tuple):
            self.events.append(Event("rejected", OWNER, 0, str(fault[0]), {}))
            return web.json_response(fault[1], status=fault[0])
        response = None if fault == "hold before" else await self._pass_on(request)
        if fault == "drop":
            request.transport.abort()
        elif fault:
            await self._hang(request.path)
        return response

    async def _before_download(self):
        self.events.append(Event("download", OWNER, 0, "", {}))
        if self.failing_downloads:
            self.failing_downloads -= 1
            raise web.HTTPBadGateway
        await until(lambda: not self.downloads_held)

    async def _pass_on(self, request):
        path = str(request.rel_url)
        if "/send/" in path and not self.nonce_seconds:
            path += "-forgotten"
        url = URL(synapse.URL + path, encoded=True)
        headers = {name: request.headers[name] for name in ("Authorization", "Content-Type") if name in request.headers}
        async with self._session.request(request.method, url, headers=headers, data=await request.read()) as answer:
            body = await answer.read()
        if answer.status == 429:
            self.events.append(Event("rejected", OWNER, 0, "429", {}))
        if "/client/v3/" in path:
            body = json.dumps(self._rearranged(json.loads(body, object_hook=self._altered))).encode()
        return web.Response(status=answer.status, body=body, content_type=answer.content_type)

    def _altered(self, value):
        if "origin_server_ts" in value:
            name = value.get("event_id")
            value["origin_server_ts"] += self._clock_offsets.get(name, events.CLOCK_AHEAD) * 1000
            value["sender"] = self._senders.get(name, value["sender"])
        return self.alter(value)

    def _rearranged(self, answer):
        joined = answer.get("rooms", {}).get("join", {}) if isinstance(answer, dict) else {}
        for room, news in joined.items():
            shown = [each for each in news["timeline"]["events"] if each["event_id"] not in self._hidden]
            news["timeline"]["events"] = self._repeats.pop(room, []) + shown
        return answer
