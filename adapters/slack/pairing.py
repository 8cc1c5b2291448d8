"""Pairing on Slack: a link makes the app, and whoever sends its bot a one-time code becomes the owner."""

import getpass
import json
import os
import secrets
import sys
from urllib.parse import quote

from adapters.core.config import config_path
from adapters.pairing_steps import WAIT_SECONDS, Pairing, ask, run, say, welcome
from adapters.slack.client import CHANNEL_SCOPES, DM_SCOPES, Api, open_api, open_socket
from adapters.slack.config import USER_ID, SlackConfig
from adapters.slack.platform import Slack
from hub.api import ClawError, Invalid, Workspace, at_most, editing, parse, read_json

APP_TOKEN_VARIABLE = "CLAWMINI_SLACK_APP_TOKEN"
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
    path = config_path(workspace, "slack")
    pairing = Pairing(workspace, "slack", SlackConfig, chat)
    words = (token or "").replace(",", " ").split()
    app_token = next((word for word in words if word.startswith("xapp-")), "")
    bot_token = " ".join(word for word in words if word != app_token) if token is not None else None
    bot = pairing.log_in(bot_token, WHERE, _identify)
    say(f"The bot is in the workspace {bot.team!r}.")
    pairing.config = _with_app_token(pairing.config, app_token)
    # A second socket would take some of the events from a hub that is running.
    known_bot = read_json(path.with_name("state.json")).get("botId")
    is_same_bot = known_bot == bot.bot_id or pairing.old_token == pairing.config.bot_token.get_secret_value()
    if not owner and pairing.old_owner and is_same_bot:
        say(f'Its owner stays {pairing.old_owner}. To choose another, remove "authorizedUserId" from config.json.')
        owner = pairing.old_owner
    if not owner:
        owner = run(_sender_of(f"pair-{secrets.token_hex(8)}", pairing.config))
        say(f"The owner is {owner}.")
    if not os.environ.get(APP_TOKEN_VARIABLE):
        with editing(path) as saved:
            saved["appToken"] = pairing.config.app_token.get_secret_value()
    chat = pairing.save(owner)
    welcome(Slack(pairing.config))
    return chat


async def _identify(config: SlackConfig) -> Api:
    async with open_api(config) as api:
        return api


def _with_app_token(config: SlackConfig, given: str) -> SlackConfig:
    known = config.app_token.get_secret_value()
    in_environment = bool(os.environ.get(APP_TOKEN_VARIABLE))
    if in_environment and given not in ("", known):
        raise ClawError(f"{APP_TOKEN_VARIABLE} holds another token, which would win. Unset it.")
    if given or in_environment or not sys.stdin.isatty():
        return _try_app_token(config, given or known)
    say(WHERE_APP_TOKEN)
    keep = "; Enter keeps the saved one" if known else ""
    while True:
        typed = ask(f"App-level token (it stays hidden{keep}): ", getpass.getpass)
        try:
            return _try_app_token(config, typed or known)
        except Invalid as refusal:
            say(str(refusal))


def _try_app_token(config: SlackConfig, token: str) -> SlackConfig:
    async def ask_for_address(config: SlackConfig) -> None:
        async with open_api(config) as api:
            await api.socket_address()

    if not token:
        raise Invalid(f"There is no app-level token (xapp-…). Add it to --token, or set {APP_TOKEN_VARIABLE}.")
    config = config.model_copy(update={"app_token": parse(SlackConfig, {"appToken": token}).app_token})
    run(ask_for_address(config))
    return config


async def _sender_of(code: str, config: SlackConfig) -> str:
    async with at_most(WAIT_SECONDS), open_api(config) as api, open_socket(api, await api.socket_address()) as socket:
        say(f"\nIn Slack, open the app under Apps and send it this. Whoever does becomes its owner.\n\n  {code}\n")
        while True:
            frame = await socket.next_frame()
            if "envelope_id" in frame:
                await socket.acknowledge(frame)
            event = frame.get("payload", {}).get("event", {})
            if event.get("channel_type") == "im" and code in event.get("text", "").lower():
                return str(event["user"])
    raise ClawError(f"Nobody sent the code within {WAIT_SECONDS // 60} minutes. Run `clawmini pair slack` again.")
