"""An OpenAI-compatible service that the owner has configured, and one JSON request to it."""

import asyncio
import functools
import os
import ssl
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field, field_validator

from hub.api.proxies import proxy_for_address
from hub.runtime.errors import ClawError
from hub.runtime.secrets import conceal
from hub.workspace.files import Json
from hub.workspace.paths import SECRETS
from hub.workspace.references import filled, require_filled
from hub.workspace.schema import Model

if TYPE_CHECKING:
    import httpx


class EndpointError(ClawError):
    """Its text never holds the key."""

    def __init__(self, message: str, answered: int | None = None) -> None:
        super().__init__(message)
        self.answered = answered  # the HTTP status, if there was an answer


class Endpoint(Model):
    base_url: str  # up to and with the version: https://api.openai.com/v1
    api_key: str = Field("", repr=False)
    api_key_env: str = ""  # the variable that holds the key
    _secrets_file: Path | None = None

    def model_post_init(self, source: Any) -> None:
        """`load` passes the settings file, beside which the secrets lie."""
        if isinstance(source, Path):
            self._secrets_file = source.with_name(SECRETS)

    @field_validator("base_url")
    @classmethod
    def _is_http(cls, url: str) -> str:
        url = url.strip()
        if not url.startswith(("http://", "https://")):
            raise ValueError("give an address that starts with https:// or http://")
        return url.rstrip("/")

    def key(self) -> str:
        key = (self._given_key() or os.environ.get(self.api_key_env, "")).strip()
        if self.api_key_env and not key:
            raise EndpointError("The variable that apiKeyEnv names is not set for the hub. Set it, and restart.")
        if not (key.isascii() and key.isprintable()):
            raise EndpointError("The API key holds characters that no key has. Paste it again.")
        conceal(key)
        return key

    def _given_key(self) -> str:
        if self._secrets_file is None:
            return self.api_key
        try:
            key = filled(self.api_key, self._secrets_file)
            require_filled({"apiKey": key}, self._secrets_file)
        except ClawError as error:
            raise EndpointError(str(error)) from None
        return key

    async def request(self, method: str, path: str, *, timeout: float = 30, **options: Any) -> Json:
        """`path` follows `baseUrl`, `timeout` covers the whole exchange, and `options` are httpx's."""
        key = self.key()
        tls = await asyncio.to_thread(_tls)
        import httpx
        import socksio

        host = "The service"
        try:
            host = httpx.URL(self.base_url).host
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            async with asyncio.timeout(timeout), self._client(tls) as client:
                response = await client.request(method, self.base_url + path, headers=headers, **options)
        except TimeoutError:
            raise EndpointError(f"{host} did not answer within {timeout:g} seconds.") from None
        except (httpx.HTTPError, httpx.InvalidURL, socksio.SOCKSError) as error:
            raise EndpointError(f"{host} could not be reached: {str(error) or type(error).__name__}.") from None
        try:
            body = await asyncio.to_thread(response.json)
        except ValueError:
            body = None
        if response.is_success and isinstance(body, dict) and not body.get("error"):
            return body
        said = _complaint(body) or ("not the JSON expected" if response.is_success else response.reason_phrase)
        said = (said.replace(key, "[redacted]") if key else said)[:300].rstrip(".")
        raise EndpointError(f"{host} answered {response.status_code}: {said}.", response.status_code)

    def _client(self, tls: ssl.SSLContext) -> "httpx.AsyncClient":
        import httpx

        try:
            proxy = proxy_for_address(self.base_url)
            return httpx.AsyncClient(verify=tls, timeout=None, proxy=proxy, trust_env=False)
        except (ValueError, httpx.InvalidURL):  # its text may hold the proxy's password
            raise EndpointError("The proxy in the hub's environment is not an HTTP or SOCKS5 address.") from None


@functools.cache
def _tls() -> ssl.SSLContext:
    """Importing httpx and reading the certificates take long enough to stall the event loop."""
    import httpx

    return httpx.create_ssl_context()


def _complaint(body: object) -> str:
    error = body.get("error") if isinstance(body, dict) else None
    return str((error.get("message") if isinstance(error, dict) else error) or "")
