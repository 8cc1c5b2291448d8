"""Connections for a client library that is built on aiohttp."""

import asyncio
import functools
import ssl

import aiohttp


@functools.cache
def certificates() -> ssl.SSLContext:
    """The system's. In the hub, aiohttp's default context has not read them."""
    return ssl.create_default_context()


async def connector() -> aiohttp.TCPConnector:
    return aiohttp.TCPConnector(ssl=await asyncio.to_thread(certificates))
