"""What every request passes before any route sees it, and the headers that every response gets."""

import asyncio
import base64
import hashlib
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from adapters.web.config import Config, host_name
from adapters.web.login import KEY_HEADER, Login, same
from adapters.web.rendering import render
from hub.api import Forbidden, Unauthorized, cancel

# The login page can't load the stylesheet, which needs the token like everything else.
_LOGIN_STYLE = """
:root { color-scheme: light dark; font: 1rem/1.5 system-ui, sans-serif }
body { display: grid; place-items: center; min-height: 90dvh; margin: 0 1rem; background: light-dark(#fdfcfa, #1b1a19) }
main, input, button { box-sizing: border-box; width: 100%; max-width: 23rem }
h1 { font-size: 1.4rem } label { font-weight: 600 } [role=alert] { color: light-dark(#b3261e, #ff9c92) }
input, button { margin-top: .5rem; padding: .55rem; border: 1px solid #8d877d; border-radius: 8px; font: inherit }
button { border: 0; background: #b5441c; color: #fff; cursor: pointer }
"""
_STYLE_HASH = base64.b64encode(hashlib.sha256(_LOGIN_STYLE.encode()).digest()).decode()
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' 'sha256-{_STYLE_HASH}'; img-src 'self' data:; "
        "media-src 'self'; manifest-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_KEEP_ALIVE = 20  # seconds; proxies close a connection that stays silent
LOGIN = web.AppKey("login", Login)


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


def wants_page(request: web.Request) -> bool:
    return _is_navigation(request) and not request.path.startswith("/api/")


def _is_navigation(request: web.Request) -> bool:
    return request.method == "GET" and "text/html" in request.headers.get("Accept", "")


def guard(config: Config) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        _refuse_foreign(request, config)
        login = request.app[LOGIN]
        offered = request.query.get("token") if request.method == "GET" else None
        if offered is not None and same(_token_in(offered), login.token()):
            return _exchange(request, login)
        if offered is None and (login.admits(request) or login.admits_to_file(request)):
            return await handler(request)
        if wants_page(request) and offered is None and login.nonce(request) and KEY_HEADER not in request.headers:
            return web.Response(text=render("blank.html"), content_type="text/html")  # it asks again, with the key
        if wants_page(request):
            page = render("login.html", style=_LOGIN_STYLE, refused=bool(offered))
            return web.Response(status=401, text=page, content_type="text/html")
        raise Unauthorized(
            "Not logged in. Open the link that `clawmini web` prints, "
            "or send the token in .clawmini/web-token as `Authorization: Bearer`."
        )

    return check


def _token_in(pasted: str) -> str:
    """The token alone, or the whole link."""
    return pasted.strip().rpartition("token=")[2] if "://" in pasted else pasted.strip()


def _refuse_foreign(request: web.Request, config: Config) -> None:
    """A foreign Host is a name rebound to this machine; a foreign Origin is another site's page, or another port's."""
    host = request.headers.get("Host", "").lower()
    origin = request.headers.get("Origin")
    reached = request.get_extra_info("sockname", ("",))[0]
    if host_name(host) not in {*_LOOPBACK, reached, config.host.lower(), *map(host_name, config.allowed_hosts)} - {""}:
        raise Forbidden(f'The host "{host[:100]}" is not allowed. If it is yours, add it to web.allowedHosts.')
    # A proxy may put its own Host in place of the browser's, so an Origin may also be a configured one, port and all.
    ours = {host, *(entry.strip().lower().rpartition("://")[2].rstrip("/") for entry in config.allowed_hosts)}
    if origin is not None and origin.lower().partition("://")[2] not in ours:
        raise Forbidden(f'Requests from the origin "{origin[:100]}" are not allowed.')


def _exchange(request: web.Request, login: Login) -> web.Response:
    """Leave for the same page without the token, so that it doesn't stay in the address bar."""
    response = web.Response(status=303)
    secure = request.headers.get("X-Forwarded-Proto") == "https"
    # Java's client asks for HTML too.
    browser = _is_navigation(request) and request.headers.get("User-Agent", "").startswith("Mozilla/")
    key = login.grant(response, browser=browser, secure=secure)
    target = request.rel_url.without_query_params("token").with_fragment(f"key={key}" if key else None)
    response.headers["Location"] = "/" + str(target).lstrip("/\\")  # two slashes would name another host
    return response


def is_still_admitted(request: web.Request) -> bool:
    """A stream asks before it sends anything, since the token that opened it may have been replaced."""
    return request.app[LOGIN].admits(request)


async def kept_open(request: web.Request, work: Coroutine[Any, Any, None], ping: Callable[[], Awaitable[None]]) -> None:
    """Run a stream until it ends, or the token that opened it is replaced."""
    task = asyncio.create_task(work)
    try:
        while not (await asyncio.wait([task], timeout=_KEEP_ALIVE))[0]:
            if not is_still_admitted(request):
                return
            await ping()
        task.result()
    finally:
        await cancel(task)
