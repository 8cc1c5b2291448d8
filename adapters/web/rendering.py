"""Fills the templates. Jinja is loaded with the first page, so a hub that nobody looks at doesn't pay for it."""

import asyncio
import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, ParamSpec, TypeVar
from urllib.parse import quote

if TYPE_CHECKING:
    from jinja2 import Environment

P = ParamSpec("P")
T = TypeVar("T")
STATIC = Path(__file__).with_name("static")

# One thread, and not the loop's own pool: however many tabs are open, the log's writes find a thread free,
# and the second tab finds what the first one rendered in the cache.
_thread = ThreadPoolExecutor(1, "web")


async def off_loop(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    return await asyncio.get_running_loop().run_in_executor(_thread, partial(work, *args, **kwargs))


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader

    loader = FileSystemLoader(STATIC.with_name("templates"))
    environment = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, auto_reload=False)
    # The address changes with the content, so a browser may keep these for good.
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(STATIC.iterdir())))
    environment.globals["static"] = f"/static/{digest.hexdigest()[:10]}"
    environment.filters["segment"] = _segment
    return environment


def _segment(name: object) -> str:
    """One part of an address's path. Jinja's `urlencode` leaves a slash, with which a name could lead elsewhere."""
    return quote(str(name), safe="", errors="replace")


def render(template: str, /, **context: object) -> str:
    page = _environment().get_template(template).render(context)
    return page.encode(errors="replace").decode()  # a log may hold half of a surrogate pair
