"""The transport: Anthropic Messages, OpenAI Responses and Chat Completions, and Gemini's generateContent."""

import asyncio
import json

from aiohttp import web

from tests.emulators.model import dialects
from tests.emulators.model.requests import Request
from tests.emulators.model.script import Refuse, Say, decide
from tests.emulators.serving import listen

RESETS_AT = 4_102_444_800  # 2100-01-01, so that a recording never goes stale
ENDPOINTS = {
    "/messages": dialects.anthropic,
    "/responses": dialects.responses,
    "/chat/completions": dialects.chat,
    "enerateContent": dialects.gemini,
}
KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key")


class ModelServer:
    """Any key is accepted, but there must be one."""

    def __init__(self):
        self.url = ""
        self.requests: list[Request] = []
        self.refusing = {}  # an API's name -> "401", "429" or "quota", whatever the prompt says
        self.resets_at = RESETS_AT
        self.hurried = False  # from now on [[slow]] is not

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

    async def _answer(self, http):
        if http.path.endswith(("count_tokens", "countTokens")):
            return web.json_response({"input_tokens": dialects.INPUT_TOKENS, "totalTokens": dialects.INPUT_TOKENS})
        dialect = next((dialect for end, dialect in ENDPOINTS.items() if http.path.endswith(end)), None)
        if not dialect:
            return web.json_response({"error": {"message": "Not scripted"}}, status=404)
        body = await http.json()
        request = Request(dialect.__name__, body.get("model") or http.path.rpartition("/")[2].partition(":")[0], body)
        refusal = self.refusing.get(request.api) if any(map(http.headers.get, KEY_HEADERS)) else "401"
        answer = Refuse(refusal) if refusal else decide(request)
        if self.hurried and isinstance(answer, Say):
            answer = Say(answer.text)
        self.requests.append(request)  # only now, so that a test that waits for it can't change its answer
        if isinstance(answer, Refuse):
            return self._refusal(request.api, answer.why, answer.retry_after)
        whole, events = dialect(answer, request.model)
        if body.get("stream") or http.path.endswith(":streamGenerateContent"):
            return await _stream(http, events)
        return web.json_response(whole)

    def _refusal(self, api, why, retry_after):
        if why == "401":
            error = {"type": "authentication_error", "code": "invalid_api_key", "message": "Scripted invalid API key"}
            status, headers = 401, {}
        else:
            error = {"type": "rate_limit_error", "code": "rate_limit_exceeded", "message": "Scripted rate limit"}
            status, headers = 429, {"retry-after": retry_after}
        if why == "quota":
            unified = {"status": "rejected", "reset": str(self.resets_at), "representative-claim": "five_hour"}
            headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in unified.items()}
            if api == "responses":
                window = {"used-percent": "100", "window-minutes": "300", "reset-at": str(self.resets_at)}
                headers = {f"x-codex-primary-{name}": value for name, value in window.items()}
                error |= {"type": "usage_limit_reached", "resets_at": self.resets_at}
        if api == "gemini":
            name = "UNAUTHENTICATED" if status == 401 else "RESOURCE_EXHAUSTED"
            error = {"code": status, "message": error["message"], "status": name}
        return web.json_response({"type": "error", "error": error}, status=status, headers=headers)


async def _stream(http, events):
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(http)
    for event in events:
        name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
        data = event if isinstance(event, str) else json.dumps(event)
        await response.write(f"{name}data: {data}\n\n".encode())
        if f'"{dialects.TICK}"' in data:
            await asyncio.sleep(0.5)
    return response
