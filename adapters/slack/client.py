"""slack-sdk's clients, with no retries of their own and with errors that say what to do next."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import cast

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from yarl import URL

from adapters.core.clock import ServiceClock
from adapters.core.config import proxy_for
from adapters.core.connectors import certificates, connector
from adapters.core.errors import Misconfigured, PlatformError, Refused, TryAgain
from adapters.core.messages import DM
from adapters.slack.config import SlackConfig
from hub.api import Json, at_most

PUBLIC_API = "https://slack.com/api"
DM_SCOPES = ("chat:write", "files:read", "files:write", "im:history", "im:write", "reactions:write")
CHANNEL_SCOPES = ("channels:history", "groups:history")
BAD_BOT_TOKEN = "Slack rejected the bot token. Copy the one that starts with xoxb- and run `clawmini pair slack`."
BAD_APP_TOKEN = "Slack rejected the app-level token. Make one with connections:write and run `clawmini pair slack`."
FOREIGN = 'Something other than Slack is answering. Check the network, "proxy" and "apiBaseUrl"'
TOKEN_ERRORS = ("invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired")
MAYBE_DONE_ERRORS = ("internal_error", "fatal_error")
PASSING_ERRORS = ("service_unavailable", "request_timeout", "team_added_to_org", "org_login_required")
NEVER_LEFT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)
CONNECT_SECONDS = 15


class Api:
    """Slack's Web API, as one bot."""

    bot_id = ""  # the bot's user id
    team = ""  # the workspace's name
    dm = ""  # the id of the DM's channel

    def __init__(self, config: SlackConfig, session: aiohttp.ClientSession, clock: ServiceClock) -> None:
        self.owner = config.authorized_user_id
        self._config = config
        self._session = session
        self._clock = clock
        self._root = config.api_base_url or PUBLIC_API
        self.web = AsyncWebClient(config.bot_token.get_secret_value(), self._root, session=session, retry_handlers=[])
        self.web.ssl = certificates()  # for the socket, which has a session of its own
        self.web.proxy = proxy_for(config, self._root)  # the library's own choice ignores NO_PROXY
        if self.web.proxy and not self.web.proxy.lower().startswith("http"):
            raise Misconfigured('Slack\'s client library needs an HTTP proxy. Set "proxy" in config.json.')

    async def log_in(self) -> None:
        with translated():
            response = await self.web.auth_test()
        self._clock.note(response.headers.get("Date", ""))
        if not response.get("bot_id"):  # a person's token, with which the hub would write in their name
            raise Misconfigured(BAD_BOT_TOKEN)
        granted = response.headers.get("X-OAuth-Scopes", "").replace(" ", "").split(",")
        if missing := [scope for scope in DM_SCOPES if scope not in granted]:
            raise Misconfigured(f"The Slack app lacks {', '.join(missing)}. Add the scopes and reinstall the app.")
        self.bot_id = response["user_id"]
        self.team = response["team"]

    async def open_dm(self) -> None:
        try:
            self.dm = (await self.call("conversations.open", users=self.owner))["channel"]["id"]
        except Refused as refusal:
            raise Misconfigured(f'The bot can\'t DM {self.owner}: {refusal}. Check "authorizedUserId".') from None

    def address(self, conversation: str) -> tuple[str, str | None]:
        """The channel, and the thread in it."""
        channel, _, thread = conversation.partition("/")
        return self.dm if channel == DM else channel, thread or None

    async def call(self, method: str, **arguments: object) -> Json:
        """Arguments that are None are left out."""
        given = {name: value for name, value in arguments.items() if value is not None}
        form = {name: value if isinstance(value, str) else json.dumps(value) for name, value in given.items()}
        with translated():
            return cast(Json, (await self.web.api_call(method, data=form)).data)

    async def socket_address(self) -> str:
        """Good for one connection. Asking for it takes no events from a hub that is running."""
        try:
            with translated():
                response = await self.web.apps_connections_open(app_token=self._config.app_token.get_secret_value())
        except (Misconfigured, Refused):
            raise Misconfigured(BAD_APP_TOKEN) from None
        return str(response["url"])

    async def upload(self, path: Path, name: str) -> str:
        """Gives the id of a file that nobody sees yet. The library's own upload would hold it all in memory."""
        ticket = await self.call("files.getUploadURLExternal", filename=name, length=path.stat().st_size)
        with path.open("rb") as file, _transfer("upload"):
            async with self._session.post(ticket["upload_url"], data=file, proxy=self.web.proxy) as response:
                if response.status in (400, 403, 413):
                    raise Refused(f"Slack answered the upload with {response.status}")
                response.raise_for_status()
        return str(ticket["file_id"])

    async def download(self, file_id: str, target: Path) -> None:
        file = (await self.call("files.info", file=file_id))["file"]
        address = URL(file.get("url_private_download", ""))
        if not self._may_have_token(address):
            raise Refused("Slack does not hold the file itself")
        headers = {"Authorization": f"Bearer {self.web.token}"}
        with _transfer("download"):
            async with self._session.get(address, headers=headers, proxy=self.web.proxy) as response:
                response.raise_for_status()
                if response.content_type == "text/html" and response.history:
                    raise Refused("Slack sent its sign-in page in place of the file")
                with target.open("wb") as out:
                    async for chunk in response.content.iter_chunked(1 << 19):
                        await asyncio.to_thread(out.write, chunk)

    def _may_have_token(self, address: URL) -> bool:
        root = URL(self._root)
        return address.scheme == root.scheme and f".{address.host}".endswith(f".{root.host}")


@asynccontextmanager
async def open_api(config: SlackConfig, clock: ServiceClock | None = None) -> AsyncIterator[Api]:
    logging.getLogger("slack_sdk").setLevel(logging.CRITICAL)  # it logs the socket's address, which is a secret
    timeout = aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=30, total=1800)
    async with aiohttp.ClientSession(connector=await connector(), timeout=timeout) as session:
        api = Api(config, session, clock or ServiceClock())
        await api.log_in()
        yield api


class Socket(SocketModeClient):
    """One connection. The library would handle frames side by side, and reconnect with no word of the gap."""

    def __init__(self, api: Api, on_frame: Callable[[Json], None]) -> None:
        super().__init__("", web_client=api.web, auto_reconnect_enabled=False, ping_interval=10)
        self.proxy = api.web.proxy
        self.greeted = asyncio.Event()  # by the first frame
        self._on_frame = on_frame
        self._frames: asyncio.Queue[Json] = asyncio.Queue()

    async def enqueue_message(self, message: str) -> None:
        if message.startswith("{"):
            frame = json.loads(message)
            self.greeted.set()
            self._frames.put_nowait(frame)
            self._on_frame(frame)

    async def next_frame(self) -> Json:
        """Empty after a second without one."""
        async with at_most(1):
            return await self._frames.get()
        if not await self.is_connected():
            raise TryAgain("The connection to Slack was cut")
        return {}

    async def acknowledge(self, frame: Json) -> None:
        if "envelope_id" in frame:
            with suppress(ConnectionError):  # Slack then sends it again, which is harmless
                await self.send_socket_mode_response({"envelope_id": frame["envelope_id"]})


@asynccontextmanager
async def open_socket(
    api: Api, address: str, on_frame: Callable[[Json], None] = lambda frame: None
) -> AsyncIterator[Socket]:
    """`on_frame` sees each frame as it arrives, however many wait to be handled."""
    socket = Socket(api, on_frame)
    socket.wss_uri = address
    try:
        async with at_most(CONNECT_SECONDS):
            await socket.connect()  # type: ignore[no-untyped-call]
            await socket.greeted.wait()  # from here on, nothing new is missed
        if not socket.greeted.is_set():
            raise TryAgain("Slack's socket could not be reached")
        yield socket
    finally:
        socket.closed = True
        async with at_most(1):  # a dead connection never answers the goodbye
            await socket.disconnect()  # type: ignore[no-untyped-call]
        await socket.close()  # type: ignore[no-untyped-call]


@contextmanager
def _transfer(what: str) -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, TimeoutError) as caught:
        raise TryAgain(f"Slack's {what} broke off ({type(caught).__name__})") from None


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except SlackApiError as caught:
        raise _next_step(caught.response) from None
    except AttributeError:  # how the library fails on plain text with status 200
        raise TryAgain(FOREIGN) from None
    except (aiohttp.ClientError, OSError) as caught:
        reason = f"Slack is not answering ({type(caught).__name__})"
        raise TryAgain(reason, maybe_done=not isinstance(caught, NEVER_LEFT)) from None


def _next_step(response: object) -> PlatformError:
    if not isinstance(response, AsyncSlackResponse):
        return TryAgain(FOREIGN, maybe_done=True)
    status = response.status_code
    error = response.data.get("error", "") if isinstance(response.data, dict) else ""
    if status == 429 or error in ("ratelimited", "rate_limited"):
        stated = response.headers.get("Retry-After", "")
        seconds = int(stated) if stated.isdecimal() else 30
        return TryAgain(f"Slack's rate limit: waiting {seconds} s", after=seconds)
    if status >= 500 or error in MAYBE_DONE_ERRORS + PASSING_ERRORS:
        maybe_done = status != 503 and error not in PASSING_ERRORS
        return TryAgain(f"Slack is not answering ({error or status})", maybe_done=maybe_done)
    if error in TOKEN_ERRORS:
        return Misconfigured(BAD_BOT_TOKEN)
    if error == "messages_tab_disabled":
        return Misconfigured("The Slack app takes no DMs. Switch on the Messages Tab on its App Home page.")
    return Refused(f"Slack says {error}") if error else TryAgain(FOREIGN)
