"""The one way in to the agent API."""

from aiohttp import web

from agent_api.rates import Rates
from agent_api.tokens import Tokens
from hub.api import Hub, NotFound, Unauthorized
from hub.api.http import refusal


class Door:
    """The token is checked before the path or the body is looked at, so no route can forget it."""

    def __init__(self, hub: Hub, tokens: Tokens) -> None:
        self._hub = hub
        self._tokens = tokens
        self._rates = Rates()

    async def handle(self, request: web.BaseRequest) -> web.Response:
        try:
            return web.json_response(await self._answer(request))
        except Exception as error:  # noqa: BLE001 - the agent is told of any failure
            status, message = refusal(error)
            return web.json_response({"error": message}, status=status)

    async def _answer(self, request: web.BaseRequest) -> object:
        from agent_api.calls import Call  # these two are slow to load, and an idle hub needs neither
        from agent_api.routes import ROUTES

        plan = self._tokens.check(request.headers.get("Authorization", ""))
        own = self._hub.chats.get(plan.chat_id)
        if not own:
            raise Unauthorized("This token's chat was deleted.")
        root = self._hub.root_of(own)
        self._rates.requests.take(root)
        if request.method != "POST" or request.path not in ROUTES:
            raise NotFound(f"The routes, all POST, are: {', '.join(ROUTES)}.")
        return await ROUTES[request.path](Call(self._hub, plan, own, root, self._rates, request))
