"""Calls to the homeserver's client-server API, with each failure as one of the core's errors."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any
from urllib.parse import quote

import httpx
import socksio

from adapters.core.clock import ServiceClock
from adapters.core.config import AdapterConfig, proxy_for
from adapters.core.errors import Misconfigured, PlatformError, Refused, TryAgain
from hub.api import Json

V3 = "/_matrix/client/v3/"
TIMEOUT = 45  # seconds of silence, which is well past a long poll
BAD_TOKEN = "The homeserver does not accept the bot's token. Run `clawmini pair matrix` to log in again."
NO_ADDRESS = '"apiBaseUrl" must be the address of the bot\'s homeserver, such as https://matrix.example.org.'
FOREIGN = 'Something other than a Matrix homeserver is answering. Check the network, "proxy" and "apiBaseUrl"'


class Client:
    def __init__(self, http: httpx.AsyncClient, clock: ServiceClock) -> None:
        self._http = http
        self._clock = clock

    async def get(self, *path: str, query: Json | None = None) -> Any:
        return await self.request("GET", _address(path), params=query)

    async def post(self, *path: str, body: Json) -> Any:
        return await self.request("POST", _address(path), content=encoded(body))

    async def put(self, *path: str, body: Json) -> Any:
        return await self.request("PUT", _address(path), content=encoded(body))

    async def request(self, method: str, address: str, **options: Any) -> Any:
        if self._http.is_closed:
            raise TryAgain("The connection to the homeserver has ended")
        with _translated():
            response = await self._http.request(method, address, **options)
            if not response.is_success:
                raise _next_step(response)
            self._clock.note(response.headers.get("Date", ""))
            return response.json()

    async def stream(self, address: str) -> AsyncIterator[bytes]:
        """httpx leaves the token out if it is redirected to another host."""
        with _translated():
            async with self._http.stream("GET", address, follow_redirects=True) as response:
                if not response.is_success:
                    await response.aread()
                    raise _next_step(response)
                async for chunk in response.aiter_bytes(1 << 19):
                    yield chunk


@asynccontextmanager
async def open_client(config: AdapterConfig, clock: ServiceClock | None = None) -> AsyncIterator[Client]:
    async with await asyncio.to_thread(_build, config) as http:  # loads the certificate store
        yield Client(http, clock or ServiceClock())


def encoded(value: Json) -> bytes:
    """Matrix's canonical JSON, which is what gets signed."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode(errors="replace")


def _build(config: AdapterConfig) -> httpx.AsyncClient:
    address = config.api_base_url or ""
    if not address.startswith(("http://", "https://")):
        raise Misconfigured(NO_ADDRESS)
    headers = {"Content-Type": "application/json"}
    if token := config.bot_token.get_secret_value():
        headers["Authorization"] = f"Bearer {token}"
    return httpx.AsyncClient(
        base_url=address,
        headers=headers,
        proxy=proxy_for(config, address),
        trust_env=False,
        verify=httpx.create_ssl_context(),
        timeout=TIMEOUT,
    )


def _address(path: tuple[str, ...]) -> str:
    return V3 + "/".join(quote(part, safe="") for part in path)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (httpx.HTTPError, socksio.SOCKSError) as caught:
        never_left = isinstance(caught, httpx.ConnectError | httpx.ConnectTimeout)
        reason = f"The homeserver is not answering ({type(caught).__name__})"
        raise TryAgain(reason, maybe_done=not never_left) from None
    except (json.JSONDecodeError, UnicodeDecodeError):
        raise TryAgain(FOREIGN) from None


def _next_step(response: httpx.Response) -> PlatformError:
    status = response.status_code
    if status >= 500:
        return TryAgain(f"The homeserver answered with {status}", maybe_done=True)
    if status == 413:  # often from a proxy, and so not in JSON
        return Refused("it is larger than the homeserver takes")
    answer = response.json()
    match answer:
        case {"flows": _}:  # it wants more proof than the token
            return Refused(str(answer.get("msg") or answer.get("error") or "it asks for the account's password"))
        case {"errcode": _} if status == 429:
            header = response.headers.get("Retry-After", "")
            seconds = int(header) if header.isdecimal() else (answer.get("retry_after_ms") or 5000) / 1000
            return TryAgain(f"The homeserver's rate limit: waiting {seconds:g} s", after=seconds)
        case {"errcode": _} if status == 401:
            return Misconfigured(BAD_TOKEN)
        case {"errcode": code}:
            return Refused(str(answer.get("error") or code)[:200])
    return TryAgain(FOREIGN)
