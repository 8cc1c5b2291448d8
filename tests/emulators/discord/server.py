"""The transport: HTTP, attachments, and the faults that a test can ask for."""

import json
import math
import re
from urllib.parse import quote

from aiohttp import web

from tests.emulators.discord.errors import ApiError
from tests.emulators.discord.gateway import Gateway
from tests.emulators.discord.objects import snowflake
from tests.emulators.events import Event, service_time, set_date
from tests.emulators.serving import listen

PER_ROUTE = (5, 5)  # calls and seconds, in each channel. Discord publishes no figure: this is the one usually seen


def too_fast(seconds):
    return ApiError(429, 0, "You are being rate limited.", retry_after=seconds, **{"global": False})


class Server(Gateway):
    """Give the bot `api_url` and `gateway_url`."""

    def __init__(self, token):
        super().__init__(token)
        self.url = self.api_url = ""
        self._signature = 0  # part of every attachment's address

    async def __aenter__(self):
        app = web.Application(client_max_size=25 << 20)
        app.add_routes([web.get("/gateway", self._gateway), web.get("/attachments/{id}/{name}", self._file)])
        app.router.add_route("*", "/api/v10/{path:.*}", self._api)
        app.on_response_prepare.append(set_date)
        self._runner, address = await listen(app)
        self.url, self.api_url = f"http://{address}", f"http://{address}/api/v10"
        self.gateway_url = f"ws://{address}/gateway"
        return self

    async def __aexit__(self, *_):
        await self.drop_gateway()
        await self._runner.cleanup()

    def route(self, method, path, body):
        raise NotImplementedError

    def fail_next(self, n=1, status=429, retry_after=1):
        """The next `n` sends or edits (not interaction callbacks) answer `status` and have no effect."""
        errors = {
            429: too_fast(retry_after),
            400: ApiError(400, 50035, "Invalid Form Body: refused on purpose"),
        }
        self._faults += [errors.get(status, ApiError(status, 0, f"{status}: Server Error"))] * n

    def expire_links(self):
        """Attachment addresses handed out so far stop working. Fetching their message gives new ones."""
        self._signature += 1

    def _upload(self, name, data):
        self._files[file_id := snowflake()] = data
        url = f"{self.url}/attachments/{file_id}/{quote(name, safe='')}?hm={self._signature}"
        return {"id": file_id, "filename": name, "size": len(data), "url": url, "proxy_url": url}

    async def _file(self, request):
        if request.match_info["id"] not in self._files or request.query.get("hm") != str(self._signature):
            raise web.HTTPNotFound
        return await self._download(request.match_info["id"])

    async def _api(self, request):
        path, body = request.match_info["path"], dict(request.query)
        headers, status = {"Via": "1.1 google"}, 200  # without Via, discord.py takes a 429 for a Cloudflare ban
        try:
            if self.offline:
                raise ApiError(503, 0, "503: Service Unavailable")
            by_token = path.startswith(("interactions/", "webhooks/"))
            if not by_token and request.headers.get("Authorization") != f"Bot {self.token}":
                raise ApiError(401, 0, "401: Unauthorized")
            body |= await _payload(request)
            if path.startswith("channels/"):
                self._count(request.method, path, headers)
            result = await self._with_fault(request, path, body)
        except (ApiError, KeyError, ValueError, TypeError) as caught:
            error = caught if isinstance(caught, ApiError) else ApiError(400, 50035, f"Invalid Form Body: {caught!r}")
            route = {"route": f"{request.method} {path}"}
            self.events.append(Event("rejected", 0, 0, json.dumps(error.body), body | route))
            result, status = error.body, error.status
            headers |= {"Retry-After": str(math.ceil(error.body["retry_after"]))} if status == 429 else {}
        if result is None:
            return web.Response(status=204, headers=headers)
        headers["Content-Type"] = "application/json"  # exactly: with a charset, discord.py doesn't decode the body
        text = re.sub(r"\?hm=\d+", f"?hm={self._signature}", json.dumps(result))
        return web.Response(body=text.encode(), status=status, headers=headers)

    def _count(self, method, path, headers):
        route = method + re.sub(r"/\d+|(?<=reactions)/.*", "", path)
        limit = ((route, path.split("/")[1]), *PER_ROUTE)
        wait = self.limits.take(limit, ("all routes", 50, 1))
        left, reset_after = self.limits.room(*limit)
        reset_after = math.ceil(reset_after * 1000) / 1000
        values = {"Limit": PER_ROUTE[0], "Remaining": left, "Bucket": route}
        values |= {"Reset": service_time() + reset_after, "Reset-After": reset_after}
        headers |= {f"X-RateLimit-{name}": str(value) for name, value in values.items()}
        if wait:
            raise too_fast(wait)

    async def _with_fault(self, request, path, body):
        faulty = self._faults and request.method in ("POST", "PATCH") and re.search("/messages|^webhooks", path)
        fault = self._faults.pop(0) if faulty else None
        if isinstance(fault, ApiError):
            raise fault
        if fault == "hold before":
            await self._hang(path)
        result = self.route(request.method, path.split("/"), body)
        if fault == "hold after":
            await self._hang(path)
        if fault == "drop":
            request.transport.abort()
        return result


async def _payload(request):
    if request.content_type == "multipart/form-data":
        form = await request.post()
        files = {part.filename: part.file.read() for part in form.values() if isinstance(part, web.FileField)}
        return json.loads(str(form.get("payload_json", "{}"))) | {"files": files}
    decoded = json.loads(await request.read() or "{}")
    return decoded if isinstance(decoded, dict) else {"items": decoded}
