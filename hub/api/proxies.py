"""The proxy that the hub's environment gives for an address."""

from urllib.parse import urlsplit


def proxy_for_address(address: str, configured: str | None = None) -> str | None:
    """The configured proxy, or else the one that HTTPS_PROXY, ALL_PROXY and NO_PROXY give."""
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(address)
    proxy = configured
    if not proxy and not proxy_bypass(parts.netloc):
        proxy = getproxies().get(parts.scheme) or getproxies().get("all")
    if not proxy:
        return None
    # Desktops write `socks://` and people `host:port`, and the client libraries take neither.
    return proxy.replace("socks://", "socks5://", 1) if "://" in proxy else f"http://{proxy}"
