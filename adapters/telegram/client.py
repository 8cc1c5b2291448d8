"""A python-telegram-bot `Bot` that keeps its token out of logs, and whose errors say what to do next."""

import asyncio
import functools
import json
import logging
import re
import ssl
import warnings
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import httpx
import socksio
from telegram import Bot, error
from telegram.request import HTTPXRequest
from telegram.warnings import PTBDeprecationWarning

from adapters.core.clock import ServiceClock
from adapters.core.config import AdapterConfig, proxy_for
from adapters.core.errors import Misconfigured, PlatformError, Refused, TryAgain

PUBLIC_API = "https://api.telegram.org"
BAD_TOKEN = "Telegram rejected the bot token. Get a new one from @BotFather and run `clawmini pair telegram`."
NOT_STARTED = "(?i)blocked by the user|chat not found|can't initiate"  # of a group, it means that the group is gone
NEVER_LEFT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)


@asynccontextmanager
async def open_bot(config: AdapterConfig, clock: ServiceClock | None = None) -> AsyncIterator[Bot]:
    """Log in. The bot's own name and id are then in `bot.bot`."""
    # The token is part of every URL, which these log. What goes wrong in them is raised, and reported from there.
    for name in ("httpx", "httpcore", "telegram"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", "Please use 'Bot.getUpdates'")  # see `Telegram._poll`
    warnings.filterwarnings("ignore", ".*retry_after", PTBDeprecationWarning)  # both of its types are handled
    token = config.bot_token.get_secret_value()
    bot = await asyncio.to_thread(_build, config, token, clock or ServiceClock())  # loads the certificate store
    try:
        with translated(token):
            await bot.initialize()
        yield bot
    finally:
        await bot.shutdown()


async def fetch(config: AdapterConfig, address: str, target: Path) -> None:
    """Stream a file to disk. The library would hold it in memory three times over."""
    client = httpx.AsyncClient(**await asyncio.to_thread(_route, config), timeout=30)
    try:
        async with client, client.stream("GET", address) as response:
            if not response.is_success:  # even a 404 passes, since the next try asks for a new address
                raise TryAgain(f"Telegram answered the download with {response.status_code}")
            with target.open("wb") as file:
                async for chunk in response.aiter_bytes(1 << 19):
                    await asyncio.to_thread(file.write, chunk)
    except (httpx.HTTPError, socksio.SOCKSError) as caught:
        raise TryAgain(f"The download from Telegram broke off ({type(caught).__name__})") from None


@functools.cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _route(config: AdapterConfig) -> dict[str, Any]:
    """Left to read the environment, httpx fails on any proxy variable that it dislikes, even one that it won't use."""
    proxy = proxy_for(config, config.api_base_url or PUBLIC_API)
    if proxy and not proxy.lower().startswith(("http://", "https://", "socks5://", "socks5h://")):
        raise Misconfigured('The proxy in the environment is not an HTTP or SOCKS5 one. Set "proxy" in config.json.')
    return {"proxy": proxy, "trust_env": False, "verify": _certificates()}


def _build(config: AdapterConfig, token: str, clock: ServiceClock) -> Bot:
    root = (config.api_base_url or PUBLIC_API).rstrip("/")
    route = _route(config)

    async def note_time(response: httpx.Response) -> None:
        if response.is_success:  # an error page may be a proxy's
            clock.note(response.headers.get("Date", ""))

    route["event_hooks"] = {"response": [note_time]}

    def pool() -> HTTPXRequest:
        return HTTPXRequest(
            read_timeout=30, write_timeout=30, connect_timeout=15, media_write_timeout=300, httpx_kwargs=route
        )

    # Polls have their own pool, so a held one starves no send.
    return Bot(token, f"{root}/bot", f"{root}/file/bot", request=pool(), get_updates_request=pool())


@contextmanager
def translated(token: str, in_group: bool = False) -> Iterator[None]:
    try:
        yield
    except error.TelegramError as caught:
        # Not chained: the library's errors can quote the token.
        raise _next_step(caught, caught.message.replace(token, "<token>")[:200], in_group) from None


def _next_step(caught: error.TelegramError, text: str, in_group: bool) -> PlatformError:
    match caught:
        case error.NetworkError() if "too large" in text.lower():
            return Refused(text)
        case error.InvalidToken() | error.BadRequest() | error.Forbidden() if _is_foreign(caught):
            return TryAgain('Something other than Telegram is answering. Check the network, "proxy" and "apiBaseUrl"')
        case error.InvalidToken() | error.EndPointNotFound():
            return Misconfigured(BAD_TOKEN)
        case error.RetryAfter(retry_after=wait):
            seconds = wait.total_seconds() if isinstance(wait, timedelta) else wait
            return TryAgain(f"Telegram's rate limit: waiting {seconds:g} s", after=seconds)
        case error.Conflict() if "webhook" in text.lower():
            return TryAgain("Conflict (409): this bot has a webhook. Delete the webhook, or use another bot")
        case error.Conflict():
            return TryAgain("Conflict (409): another program is polling with this token. Stop it, or use another bot")
        case error.Forbidden() | error.BadRequest() if not in_group and re.search(NOT_STARTED, text):
            return TryAgain(f"Telegram says: {text}. Open the bot in Telegram and press Start")
        case error.BadRequest() | error.Forbidden() | error.ChatMigrated():
            return Refused(text)
    # A gateway's error, a timeout or a cut connection says nothing about whether the request went through.
    answered = isinstance(caught, error.NetworkError) and caught.__cause__ is None and "gateway" not in text.lower()
    unknown = not answered and not isinstance(caught.__cause__, NEVER_LEFT)
    return TryAgain(f"Telegram is not answering: {text}", maybe_done=unknown)


def _is_foreign(caught: BaseException | None) -> bool:
    """Telegram always answers in JSON. A proxy's or a hotel's error page says nothing about the request."""
    return caught is not None and (isinstance(caught, json.JSONDecodeError) or _is_foreign(caught.__cause__))
