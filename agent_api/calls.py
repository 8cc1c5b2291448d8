"""What a route is given. It learns who is asking from the token alone: no body can name a chat or an agent's self."""

from dataclasses import dataclass
from typing import Annotated, TypeVar

from aiohttp import web
from pydantic import AfterValidator, ConfigDict, Field

from agent_api.rates import Rates
from hub.api import TEXT_LIMIT, Chat, Hub, Invalid, Json, Model, OverLimit, Plan, parse

BODY_LIMIT = 2 * TEXT_LIMIT
DONE: Json = {"output": ""}


def _fits(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    if len(text.encode(errors="replace")) > TEXT_LIMIT:
        raise ValueError("it may be 1 MiB at most")
    return text


Text = Annotated[str, AfterValidator(_fits)]
Count = Annotated[int, Field(ge=1, le=200)]


class Body(Model):
    model_config = ConfigDict(extra="forbid")


B = TypeVar("B", bound=Model)


@dataclass(frozen=True)
class Call:
    hub: Hub
    plan: Plan
    chat: Chat
    root: Chat  # the one that the owner sees, which a sub-agent's is not
    rates: Rates
    request: web.BaseRequest

    async def body(self, model: type[B]) -> B:
        request = self.request.clone(client_max_size=BODY_LIMIT)
        try:
            data = await request.read()
            self.rates.bytes.take(self.root, len(data))
            value = await request.json() if data else {}
        except web.HTTPRequestEntityTooLarge:
            raise OverLimit("A request may be 2 MiB at most, and its text 1 MiB.") from None
        except (ValueError, LookupError, RecursionError):
            raise Invalid("The body must be a JSON object, in UTF-8.") from None
        return parse(model, value)
