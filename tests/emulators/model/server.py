"""The transport: Anthropic Messages, OpenAI Responses and Chat Completions, and Gemini's generateContent."""

import asyncio
import contextlib
import json
import re
from dataclasses import replace

from aiohttp import web

from tests.emulators.model import dialects
from tests.emulators.model.requests import Request
from tests.emulators.model.script import Refusal, Response, decide
from tests.emulators.serving import listen

RESETS_AT = 4_102_444_800  # 2100-01-01, so that a recording never goes stale
ENDPOINTS = {
    "/messages": dialects.anthropic,
    "/responses": dialects.responses,
    "/chat/completions": dialects.chat,
    "enerateContent": dialects.gemini,
}
KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key")
QUOTA_WINDOWS = (("5h", "primary", 300), ("7d", "secondary", 10080))
BAD_PICTURE = {
    "anthropic": "Could not process image",
    "responses": "The image data you provided does not represent a valid image. Please check your input and try again.",
    "chat": "You uploaded an unsupported image. Please make sure your image is valid.",
    "gemini": "Unable to process input image. Please retry or report in the troubleshooting guide.",
}


class ModelServer:
    """Any key is accepted, but there must be one."""

    def __init__(self):
        self.url = ""
        self.requests: list[Request] = []
        self.refusing = {}  # an API's name -> "401", "429" or "quota", whatever the prompt says
        self.resets_at = RESETS_AT
        self.hurried = False  # from now on [[slow]] is not
        self.default_script = "[[say]]"  # for a turn with no markers, such as one that the CLI begins by itself
        self.refuses_pictures = False  # a request with one anywhere in its history gets a 400
        self.refused_text = {}  # a request that holds a key, anywhere in its history, gets a 400 with the value
        self.quota_used = None  # the shares of a subscription's 5-hour and weekly allowance, for answers to report
        self._dropped = set()

    async def __aenter__(self):
        app = web.Application(client_max_size=64 << 20)
        app.add_routes([web.post("/{path:.*}", self._answer)])
        self._runner, address = await listen(app)
        self.url = f"http://{address}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def saw(self, fragment):
        """Whether any request held this text."""
        return any(json.dumps(fragment, ensure_ascii=False)[1:-1] in request.text for request in self.requests)

    def respond(self, request):
        """A subclass may decide in another way than by markers."""
        return decide(request, self.default_script)

    async def _answer(self, http):
        if http.path.endswith(("count_tokens", "countTokens")):
            return web.json_response({"input_tokens": dialects.INPUT_TOKENS, "totalTokens": dialects.INPUT_TOKENS})
        dialect = next((dialect for end, dialect in ENDPOINTS.items() if http.path.endswith(end)), None)
        if not dialect:
            return web.json_response({"error": {"message": "Not scripted"}}, status=404)
        body = await http.json()
        request = Request(dialect.__name__, body.get("model") or http.path.rpartition("/")[2].partition(":")[0], body)
        response = self._standing_refusal(request, http.headers) or self.respond(request)
        self.requests.append(request)  # only now, so that a test that waits for it can't change its answer
        if isinstance(response, Refusal):
            return self._refuse(request.api, response.why, response.detail)
        if self.hurried:
            response = replace(response, slowly=False)
        whole, events = dialect(response, request.model)
        if not (body.get("stream") or http.path.endswith(":streamGenerateContent")):
            return web.json_response(whole)
        if response.dropped and response.dropped not in self._dropped:
            self._dropped.add(response.dropped)
            return await _break_off(http, dialect, response.dropped, request.model)
        return await _stream(http, events, self._quota_headers())

    def _quota_headers(self):
        if not self.quota_used:
            return {}
        headers = {"anthropic-ratelimit-unified-status": "allowed"}
        for used, (claim, rank, minutes) in zip(self.quota_used, QUOTA_WINDOWS, strict=True):
            headers[f"anthropic-ratelimit-unified-{claim}-utilization"] = used
            headers[f"anthropic-ratelimit-unified-{claim}-reset"] = self.resets_at
            headers[f"x-codex-{rank}-used-percent"] = used * 100
            headers[f"x-codex-{rank}-window-minutes"] = minutes
            headers[f"x-codex-{rank}-reset-at"] = self.resets_at
        return {name: str(value) for name, value in headers.items()}

    def _standing_refusal(self, request, headers):
        """One that no script asked for."""
        if not any(map(headers.get, KEY_HEADERS)):
            return Refusal("401")
        if request.api in self.refusing:
            return Refusal(self.refusing[request.api])
        if self.refuses_pictures and request.has_picture:
            return Refusal("400", BAD_PICTURE[request.api])
        return next((Refusal("400", said) for text, said in self.refused_text.items() if text in request.text), None)

    def _refuse(self, api, why, detail):
        headers = {}
        if why == "400":
            status = 400
            error = {"type": "invalid_request_error", "code": "invalid_value", "message": detail}
        elif why == "401":
            status = 401
            error = {"type": "authentication_error", "code": "invalid_api_key", "message": "Scripted invalid API key"}
        else:
            status = 429
            error = {"type": "rate_limit_error", "code": "rate_limit_exceeded", "message": "Scripted rate limit"}
            headers = {"retry-after": detail or "1"}
        if why == "quota":
            unified = {"status": "rejected", "reset": str(self.resets_at), "representative-claim": "five_hour"}
            headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in unified.items()}
            if api == "responses":
                window = {"used-percent": "100", "window-minutes": "300", "reset-at": str(self.resets_at)}
                headers = {f"x-codex-primary-{name}": value for name, value in window.items()}
                error |= {"type": "usage_limit_reached", "resets_at": self.resets_at}
        if api == "gemini":
            name = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED"}[status]
            error = {"code": status, "message": error["message"], "status": name}
        return web.json_response({"type": "error", "error": error}, status=status, headers=headers)


async def _stream(http, events, headers=None):
    response = web.StreamResponse(headers={"content-type": "text/event-stream"} | (headers or {}))
    with contextlib.suppress(ConnectionResetError):  # the client was killed
        await response.prepare(http)
        for event in events:
            frame = _frame(event).encode()
            middle = len(frame) // 2  # a network cuts anywhere, even inside a character
            await response.write(frame[:middle])
            await response.write(frame[middle:])
            if f'"{dialects.TICK}"'.encode() in frame:
                await asyncio.sleep(0.5)
    return response


def _frame(event):
    if isinstance(event, str):
        return f"{event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n"


async def _break_off(http, dialect, texts, model):
    """Streams the texts, and drops the connection before the event that would end the last."""
    _, events = dialect(Response(texts), model)
    ending = r'content_block_stop|output_item\.done|"finish_?[rR]eason": "'
    end = max(index for index, event in enumerate(events) if re.search(ending, _frame(event)))
    response = await _stream(http, events[:end])
    await asyncio.sleep(0.2)  # a client throws away what it has not read when the connection breaks
    http.transport.abort()
    return response
