"""A logged-in discord.py client that leaves retrying to the core, and whose errors say what to do next."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
import discord
from yarl import URL

from adapters.core.clock import ServiceClock
from adapters.core.config import proxy_for
from adapters.core.connectors import connector
from adapters.core.errors import Misconfigured, PlatformError, Refused, TryAgain
from adapters.discord.config import DiscordConfig

PUBLIC_API = "https://discord.com/api/v10"
PUBLIC_GATEWAY = "wss://gateway.discord.gg/"
BAD_TOKEN = (
    "Discord rejected the bot token. Reset it on the Bot page of the Developer Portal and run `clawmini pair discord`."
)
INTENT_SWITCH = "switch on Message Content Intent on the Bot page of the Developer Portal"
CANNOT_DM = (50007, 50278)
NEVER_LEFT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)


class IntentRefused(TryAgain):
    """The switch has moved since the login. The next login finds out how it stands."""


class Client(discord.Client):
    async def close(self) -> None:
        """The library calls this when the gateway fails. Sending needs no gateway, so only `shut_down` closes."""

    async def shut_down(self) -> None:
        await super().close()

    @property
    def bot(self) -> discord.ClientUser:
        assert self.user
        return self.user


@asynccontextmanager
async def open_client(config: DiscordConfig, clock: ServiceClock | None = None) -> AsyncIterator[Client]:
    """Log in over REST. No gateway session is started."""
    logging.getLogger("discord").setLevel(logging.ERROR)  # it warns about voice support, and logs messages at DEBUG
    api = (config.api_base_url or PUBLIC_API).rstrip("/")
    # The library has no option for either address.
    discord.http.Route.BASE = api
    discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = URL(config.gateway_url or PUBLIC_GATEWAY)

    async def note_time(session: object, context: object, request: aiohttp.TraceRequestEndParams) -> None:
        if clock and request.response.ok:  # an error page may be a proxy's
            clock.note(request.response.headers.get("Date", ""))

    trace = aiohttp.TraceConfig()
    trace.on_request_end.append(note_time)
    trace.on_request_end.append(_raise_passing_faults)
    intents = discord.Intents(dm_messages=True, guild_messages=True, guilds=True)
    proxy = proxy_for(config, api) or ""
    client = Client(
        intents=intents,
        allowed_mentions=discord.AllowedMentions.none(),
        max_messages=None,
        proxy=proxy if proxy.lower().startswith("http") else None,  # the library has no SOCKS
        http_trace=trace,
        connector=await connector(),
    )
    try:
        try:
            async with translated():
                await client.login(config.bot_token.get_secret_value())
        except Refused as refusal:
            raise Misconfigured(f'Discord refused the login ({refusal}). Check "apiBaseUrl" and "proxy".') from None
        # Only server channels need this intent, and asking for it while it is switched off ends the session.
        flags = client.application_flags
        intents.message_content = flags.gateway_message_content or flags.gateway_message_content_limited
        yield client
    finally:
        await client.shut_down()


async def is_invited(client: Client) -> bool:
    async with translated():
        return bool(await client.http.get_guilds(limit=1, with_counts=False))


async def _raise_passing_faults(session: object, context: object, request: aiohttp.TraceRequestEndParams) -> None:
    """Get in before the library's own retries, which would hide a fault from `status` and then give up."""
    response = request.response
    if response.status == 429:
        response.release()
        seconds = float(response.headers.get("Retry-After", 5))
        raise TryAgain(f"Discord's rate limit: waiting {seconds:g} s", after=seconds)
    if response.status >= 500:
        response.release()
        raise TryAgain(f"Discord is not answering: {response.status} {response.reason}", maybe_done=True)


@asynccontextmanager
async def translated(seconds: float | None = 30) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except (discord.DiscordException, aiohttp.ClientError, OSError) as caught:
        # Not chained: aiohttp's errors carry the request's headers, and so the token.
        raise _next_step(caught) from None


def _next_step(caught: Exception) -> PlatformError:
    match caught:
        case discord.LoginFailure() | discord.HTTPException(status=401) | discord.ConnectionClosed(code=4004):
            return Misconfigured(BAD_TOKEN)
        case discord.ConnectionClosed(code=4014):
            return IntentRefused(f"Discord refused an intent. If this lasts, {INTENT_SWITCH}")
        case discord.HTTPException(code=code) if code in CANNOT_DM:
            return TryAgain("Discord lets the bot send you no DM. Share a server with it, and allow DMs from there")
        case discord.HTTPException(status=403, code=0):  # from Cloudflare or a proxy, not about this request
            return TryAgain("Discord is not answering: 403 Forbidden")
        case discord.HTTPException():
            return Refused(" ".join(caught.text.split())[:200] or f"error {caught.status}")
    reason = str(caught)[:200] or type(caught).__name__
    return TryAgain(f"Discord is not answering: {reason}", maybe_done=not isinstance(caught, NEVER_LEFT))
