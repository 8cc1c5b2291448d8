"""Which hosts and addresses a sandbox may connect to."""

import enum
import ipaddress
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Self
from urllib.parse import urlsplit

from hub.runtime.errors import ClawError

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}
_NAME = re.compile(r"([a-z0-9_-]{1,63}\.){0,20}[a-z][a-z0-9_-]{0,62}")
_FIRST_UNPRIVILEGED_PORT = 1024
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class Refused(Exception):
    """The text is for the agent, and says what to do."""


class Reach(enum.IntEnum):
    """Each includes those before it."""

    PUBLIC = enum.auto()
    PRIVATE = enum.auto()
    LOCAL = enum.auto()  # this machine, and link-local addresses such as a cloud's metadata service


def address_in(host: str) -> Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_host(host: str) -> bool:
    """A plain name or address. `0x7f.1`, and text that could mislead in a request to the owner, are neither."""
    return bool(_NAME.fullmatch(host)) or ("%" not in host and address_in(host) is not None)


def is_loopback(host: str) -> bool:
    address = address_in(host)
    if address is None:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def reach_of(address: Address) -> Reach:
    import psutil

    if isinstance(address, ipaddress.IPv6Address):
        if address in _NAT64:
            return reach_of(ipaddress.IPv4Address(address.packed[-4:]))
        inner = address.ipv4_mapped or address.sixtofour
        if inner:
            return reach_of(inner)
    own = {entry.address for entries in psutil.net_if_addrs().values() for entry in entries}
    if address.is_loopback or address.is_unspecified or address.is_link_local or str(address) in own:
        return Reach.LOCAL
    if address.is_global and not (address.is_multicast or address.is_reserved):
        return Reach.PUBLIC
    return Reach.PRIVATE


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@dataclass(frozen=True)
class Host:
    name: str  # may begin with `*.`
    port: int | None = None  # None: any

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `example.com`, `*.example.com`, `localhost:5432`, `[::1]:80` or a URL."""
        address = address_in(text)
        if address:
            return cls(str(address))
        advice = f'"{text}" is not a host. Write it like example.com, *.example.com or localhost:5432.'
        try:
            url = urlsplit(text if "://" in text else f"//{text}")
            port = url.port or DEFAULT_PORTS.get(url.scheme)
            name = (url.hostname or "").removesuffix(".").encode("idna").decode()
        except ValueError as error:
            raise ClawError(advice) from error
        if url.port == 0 or not is_host(name.removeprefix("*.")):
            raise ClawError(advice)
        return cls(name, port)

    def __str__(self) -> str:
        return authority(self.name, self.port) if self.port else self.name

    def covers(self, host: str, port: int) -> bool:
        return self.port in (None, port) and fnmatchcase(host, self.name)

    def require_usable(self) -> None:
        """A port of this machine gets the same number in the sandbox, where nothing may bind a privileged one."""
        if self.port and self.port < _FIRST_UNPRIVILEGED_PORT and is_loopback(self.name):
            raise ClawError(f"The sandbox can't open {self}. Serve it on a port above 1023.")

    @property
    def reach(self) -> Reach:
        """Whoever runs a domain chooses its addresses, so a bare name does not open every port of this machine."""
        if self.port or self.name == "localhost" or address_in(self.name):
            return Reach.LOCAL
        return Reach.PRIVATE


@dataclass(frozen=True)
class Policy:
    named: Sequence[Host] = ()  # by the owner. Only these may be private
    public: Sequence[Host] = ()  # the model's and the login's
    telemetry: Sequence[Host] = ()  # refused without asking
    ask: Callable[[str, int], Awaitable[bool]] | None = None

    async def admit(self, host: str, port: int) -> Reach:
        """How private the host's address may be. Looking a name up tells it to others, so that comes afterwards."""
        reaches = [named.reach for named in self.named if named.covers(host, port)]
        if reaches:
            return max(reaches)
        address = address_in(host)
        if host.rpartition(".")[2] == "localhost" or (address and reach_of(address) > Reach.PUBLIC):
            raise not_public(host, port)
        if any(one.covers(host, port) for one in self.public):
            return Reach.PUBLIC
        is_telemetry = any(one.covers(host, port) for one in self.telemetry)
        if not is_telemetry and self.ask and await self.ask(host, port):
            return Reach.PUBLIC
        raise Refused(
            f"The sandbox has not been allowed to connect to {authority(host, port)}. The owner is asked about a new "
            f"host only during a turn, and can open it with {_ways_out(host)}"
        )


def not_public(host: str, port: int) -> Refused:
    named = authority(host, port)
    return Refused(f"{named} is a private address, which the sandbox opens only if the owner sends {_ways_out(named)}")


def _ways_out(host: str) -> str:
    """An agent's words reach the owner as they are, in whichever chat app."""
    return (
        f"`/mode allow {host}` (`!mode` in Slack and Matrix). "
        "To have one command run outside the sandbox, use `clawmini-lite outside COMMAND`."
    )
