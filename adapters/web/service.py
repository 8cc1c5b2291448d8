"""Serves the pages and the REST API from inside the hub."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from adapters.web import (
    changes,
    conversation,
    files,
    guard,
    listings,
    live,
    overview,
    pages,
    rest_agents,
    rest_chats,
    rest_records,
    timeline,
)
from adapters.web.config import Config, configured
from adapters.web.incoming import HUB
from adapters.web.login import Login
from adapters.web.sidebar import SIDEBAR, Sidebar
from adapters.web.unread import UNREAD, Unread
from hub.api import TEXT_LIMIT, ControlCall, Hub, Invalid, Json
from hub.api.http import HANDLING, SHUTDOWN_SECONDS, listen, reachable, refusal

MODULES = (
    *(conversation, changes, timeline, listings, overview, pages, live, files),
    *(rest_chats, rest_records, rest_agents),
)
BODY_LIMIT = 7 * TEXT_LIMIT  # JSON may spend six bytes on one of a message's
_REFUSALS = {
    404: "There is nothing at this address.",
    405: "This address doesn't take that method.",
    413: "The body is too large. A message's text may be 1 MiB at most; send more as a file.",
}


@web.middleware
async def _errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    fields = {}
    try:
        return await handler(request)
    except web.HTTPError as error:
        status = error.status
        message = _REFUSALS.get(error.status, error.text or error.reason)
    except web.HTTPException:
        raise
    except ConnectionError:
        return web.Response(status=499)  # nobody is left to read it
    except Exception as error:  # noqa: BLE001 - a client is told of any failure
        status, message = refusal(error)
        fields = error.fields if isinstance(error, Invalid) else {}
    if status != 403 and guard.wants_page(request) and request.app[guard.LOGIN].admits(request):  # it lists the chats
        return await pages.page(request, "error.html", status, message=message)
    return web.json_response({"error": message} | ({"fields": fields} if fields else {}), status=status)


def _application(hub: Hub, config: Config, login: Login) -> web.Application:
    app = web.Application(middlewares=[_errors, guard.guard(config)], client_max_size=BODY_LIMIT)
    app[HUB] = hub
    app[guard.LOGIN] = login
    app[SIDEBAR] = Sidebar(hub.workspace)
    app[UNREAD] = Unread(hub)
    app.on_response_prepare.append(guard.add_headers)
    for module in MODULES:
        app.add_routes(module.routes)
    return app


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    config = configured(hub.workspace)
    login = Login(hub.workspace)
    login.token()
    app = _application(hub, config, login)
    runner = web.AppRunner(app, shutdown_timeout=SHUTDOWN_SECONDS, **HANDLING)
    remedy = "Choose another with `clawmini web --port` or `--host`."
    async with app[UNREAD].tracking(), listen(runner, config.host, config.port, "The web page", remedy) as (host, port):
        address = URL.build(scheme="http", host=reachable(host), port=port, path="/")

        def link() -> str:
            return str(address.with_query(token=login.token()))

        async def tell_link(body: Json) -> AsyncIterator[Json]:
            yield {"url": link()}

        with (
            hub.hooks.calls.using(ControlCall("web.link", tell_link)),
            hub.hooks.greeting.using(lambda: f"  {'Or in a browser:':<18}{link()}"),
        ):
            yield
