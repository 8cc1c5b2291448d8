"""Pairing on Matrix: log the bot in as a new device, publish its keys, and name the owner."""

import getpass
import sys
from urllib.parse import quote

from adapters.core.config import AdapterConfig, config_path
from adapters.core.errors import Refused
from adapters.matrix.client import open_client
from adapters.matrix.service import NAME, NOT_CROSS_SIGNED, MatrixConfig, is_user_id, platform, require_extra
from adapters.pairing_steps import Pairing, ask, run, say, show_link
from hub.api import ClawError, Workspace, editing, parse, protect

ACCOUNT = (
    "The bot needs a Matrix account of its own: make one in any Matrix app. Pairing logs in to it as a new device, and "
    "replaces its cross-signing identity. The password is not kept."
)


def pair(
    workspace: Workspace, token: str | None = None, yes: bool = False, owner: str | None = None, chat: str | None = None
) -> str:
    require_extra()
    pairing = Pairing(workspace, NAME, MatrixConfig, chat)
    owner = owner or pairing.old_owner or _answer("Your own Matrix id, such as @you:example.org", "--owner")
    if not is_user_id(owner):
        raise ClawError(f'"{owner}" is not a whole Matrix id, such as @you:example.org.')
    address = pairing.settings.get("apiBaseUrl") or _answer("The bot's homeserver", "CLAWMINI_MATRIX_API_BASE_URL")
    pairing.settings["apiBaseUrl"] = address if "://" in address else f"https://{address}"
    password = ""
    if token is None and sys.stdin.isatty() and not pairing.token_in_environment:
        say(ACCOUNT)
        keep = " (Enter keeps the saved login)" if pairing.old_token else ""
        user = ask(f"The bot's user name{keep}: ")
        token = pairing.old_token
        if user:
            password = ask("Its password (it stays hidden): ", getpass.getpass)
            token = run(_log_in(parse(MatrixConfig, pairing.settings | {"botToken": ""}), user, password))

    async def set_up(config: MatrixConfig) -> str:
        matrix = platform(workspace, config.model_copy(update={"authorized_user_id": owner}))
        async with matrix.connect() as bot:
            await matrix.device.publish(password)
            if not await matrix.device.is_cross_signed():
                say(NOT_CROSS_SIGNED)
            return bot

    bot = pairing.log_in(token, ACCOUNT, set_up)
    with editing(config_path(workspace, NAME)) as saved:
        saved["apiBaseUrl"] = pairing.config.api_base_url
    chat = pairing.save(owner)
    show_link(f"As {owner}, start a chat with {bot}. It joins once clawmini runs.", f"https://matrix.to/#/{quote(bot)}")
    return chat


def _answer(question: str, otherwise: str) -> str:
    if not sys.stdin.isatty():
        raise ClawError(f"There is no terminal to ask on, so give {otherwise}.")
    return ask(f"{question}: ")


async def _log_in(config: AdapterConfig, user: str, password: str) -> str:
    from adapters.matrix.device import password_login  # it needs the extra

    body = password_login(user, password) | {"initial_device_display_name": "clawmini"}
    async with open_client(config) as client:
        try:
            token = str((await client.post("login", body=body))["access_token"])
        except Refused as refusal:
            raise Refused(f"The homeserver refused the login: {refusal}") from None
    protect(token)
    return token
