"""The transport: HTTP, the queue of updates, and the faults that a test can ask for."""

import asyncio
import json
import re

from aiohttp import web

from tests.emulators.events import Event, set_date
from tests.emulators.serving import Faulty, listen
from tests.emulators.telegram.errors import ApiError, flood

JSON_FIELDS = "entities caption_entities reply_markup reply_parameters allowed_updates commands reaction rich_message"
JSON_FIELDS += " scope"
CONFLICT = "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"


class Server(Faulty):
    """Give the bot `url + "/bot"` and `url + "/file/bot"`."""

    def __init__(self, token):
        super().__init__()
        self.token, self.url = token, ""
        self.pending = []  # updates not confirmed yet
        self.next_update_id = 500_000_000  # assign to it to emulate the random restart after an idle week
        self.ready = asyncio.Event()  # set by every long poll; clear it before restarting the bot
        self.offline = False  # every request is answered 502
        self.conflict = False  # every poll is answered 409
        self.rival = False  # another program polls too, which ends every poll that waits with a 409
        self.error_page = 0  # every request is answered with this status and a page of HTML, as by a proxy
        self.stalled = False  # polls are accepted and never answered
        self.typing_error = 0  # the typing sign is answered with this status
        self._allowed = []
        self._poll = None

    async def __aenter__(self):
        app = web.Application(client_max_size=50 << 20)
        app.add_routes([web.get("/file/bot{token}/{id}", self._file), web.route("*", "/bot{token}/{name}", self._api)])
        app.on_response_prepare.append(set_date)
        self._runner, address = await listen(app)
        self.url = f"http://{address}"
        return self

    async def __aexit__(self, *_):
        self._wake(True)
        await self._runner.cleanup()

    def call(self, method, params):
        """Every method but getUpdates."""
        raise NotImplementedError

    def push(self, kind, payload):
        if not self._allowed or kind in self._allowed:
            self.pending.append({"update_id": self.next_update_id, kind: dict(payload)})
            self.next_update_id += 1
            self._wake(True)

    def fail_next(self, n=1, status=429, retry_after=1):
        """The next `n` sends or edits (not drafts) answer `status` and have no effect."""
        reason = "Bad Request: refused on purpose" if status == 400 else "Internal Server Error"
        self._faults += [flood(retry_after) if status == 429 else ApiError(status, reason)] * n

    def _wake(self, outcome):
        if self._poll and not self._poll.done():
            self._poll.set_result(outcome)

    async def _file(self, request):
        if request.match_info["token"] != self.token or request.match_info["id"] not in self._files:
            raise web.HTTPNotFound
        return await self._download(request.match_info["id"])

    async def _api(self, request):
        method, p = request.match_info["name"].lower(), dict(request.query)
        if self.error_page:
            self.events.append(Event("rejected", 0, 0, "error page", {"method": method}))
            return web.Response(status=self.error_page, text="<html>Access denied</html>")
        try:
            if self.offline:
                raise ApiError(502, "Bad Gateway")
            if request.match_info["token"] != self.token:
                raise ApiError(401, "Unauthorized")
            if self.typing_error and method == "sendchataction":
                raise ApiError(self.typing_error, "Typing is refused on purpose")
            p.update(await request.json() if request.content_type == "application/json" else await request.post())
            p = {k: json.loads(v) if k in JSON_FIELDS.split() and isinstance(v, str) else v for k, v in p.items()}
            result = await (self._get_updates(p) if method == "getupdates" else self._with_fault(request, method, p))
            return web.json_response({"ok": True, "result": result})
        except (ApiError, KeyError, ValueError, TypeError) as caught:
            error = caught if isinstance(caught, ApiError) else ApiError(400, f"Bad Request: invalid: {caught!r}")
            self.events.append(Event("rejected", 0, 0, error.body["description"], p | {"method": method}))
            return web.json_response(error.body, status=error.status)

    async def _with_fault(self, request, method, p):
        fault = self._faults.pop(0) if self._faults and re.match("send(?!chataction|.*draft)|edit", method) else None
        if isinstance(fault, ApiError):
            raise fault
        if fault == "hold before":
            await self._hang(method)
        result = self.call(method, p)
        if fault == "hold after":
            await self._hang(method)
        if fault == "drop":
            request.transport.abort()
        return result

    async def _get_updates(self, p):
        if self.conflict or (self.rival and int(p.get("timeout", 0))):
            raise ApiError(409, CONFLICT)
        if self.stalled:
            await self._hang("getupdates")
        offset, timeout = int(p.get("offset", 0)), min(int(p.get("timeout", 0)), 50)
        self._allowed = p.get("allowed_updates", self._allowed)
        if offset < 0:
            self.pending = self.pending[offset:]
        elif offset <= self.next_update_id + 10:  # the real server ignores an offset further ahead
            self.pending = [update for update in self.pending if update["update_id"] >= offset]
        if timeout > 0:
            self.ready.set()
        if timeout > 0 and not self.pending:
            self._wake(False)
            self._poll = poll = asyncio.get_running_loop().create_future()
            await asyncio.wait([poll], timeout=timeout)
            if poll.done() and not poll.result():
                raise ApiError(409, CONFLICT)
        return self.pending[: max(1, min(int(p.get("limit", 100)), 100))]
