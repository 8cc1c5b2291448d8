"""Pairing on Slack: a link makes the app, and whoever sends its bot a one-time code becomes the owner."""

import json
import secrets
from urllib.parse import quote

from adapters.pairing_steps import Pairing, say, welcome
from adapters.slack.client import CHANNEL_SCOPES, DM_SCOPES, Api, open_api, open_socket
from adapters.slack.config import USER_ID, SlackConfig
from adapters.slack.platform import Slack
from hub.api import ClawError, Workspace, read_json

MANIFEST = {
    "display_information": {"name": "clawmini"},
    "features": {
        "bot_user": {"display_name": "clawmini", "always_online": True},
        "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
    },
    "oauth_config": {"scopes": {"bot": [*DM_SCOPES, *CHANNEL_SCOPES]}},
    "settings": {
        "socket_mode_enabled": True,
        "interactivity": {"is_enabled": True},
        "event_subscriptions": {"bot_events": ["message.im", "message.channels", "message.groups"]},
    },
}
WHERE = f"""Open this link to create the Slack app. It holds the app's manifest.

  https://api.slack.com/apps?new_app=1&manifest_json={quote(json.dumps(MANIFEST, separators=(",", ":")), safe="")}

Then choose Install App, install it, and copy the Bot User OAuth Token (xoxb-…)."""
WHERE_APP_TOKEN = "Under Basic Information > App-Level Tokens, generate a token with the scope connections:write."


def pair(
    workspace: Workspace, token: str | None = None, yes: bool = False, owner: str | None = None, chat: str | None = None
) -> str:
    """`token` may hold both tokens, with a space or a comma between them."""
    if owner and not USER_ID.fullmatch(owner):
        raise ClawError(f'--owner takes a member id, not "{owner}". Leave it out, and pairing finds yours.')
    pairing = Pairing(workspace, "slack", SlackConfig, chat)
    words = (token or "").replace(",", " ").split()
    app_token = next((word for word in words if word.startswith("xapp-")), None)
    bot_token = " ".join(word for word in words if word != app_token) or None
    bot = pairing.log_in(bot_token, WHERE, _identify)
    say(f"The bot is in the workspace {bot.team!r}.")
    pairing.log_in(app_token, WHERE_APP_TOKEN, _try_app_token, "appToken", "App-level token")
    known_bot = read_json(workspace.adapter("slack") / "state.json").get("botId")
    is_same_bot = known_bot == bot.bot_id or pairing.old_token == pairing.config.bot_token.get_secret_value()
    chat = pairing.save(owner or pairing.owner_by_code(is_same_bot, lambda: _sender_of_code(pairing.config)))
    welcome(Slack(pairing.config))
    return chat


async def _identify(config: SlackConfig) -> Api:
    async with open_api(config) as api:
        return api


async def _try_app_token(config: SlackConfig) -> None:
    async with open_api(config) as api:
        await api.socket_address()


async def _sender_of_code(config: SlackConfig) -> str:
    code = f"pair-{secrets.token_hex(8)}"
    async with open_api(config) as api, open_socket(api, await api.socket_address()) as socket:
        say(f"\nIn Slack, open the app under Apps and send it this. Whoever does becomes its owner.\n\n  {code}\n")
        while True:
            frame = await socket.next_frame()
            await socket.acknowledge(frame)
            event = frame.get("payload", {}).get("event", {})
            if event.get("channel_type") == "im" and code in event.get("text", "").lower():
                say(f"The owner is {event['user']}.")
                return str(event["user"])
