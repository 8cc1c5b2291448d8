"""Pairing on Matrix: log the bot in as a new device, find its owner, and pin the owner's identity."""

import asyncio
import getpass
import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import quote

from adapters.core.config import AdapterConfig, config_path
from adapters.core.errors import PlatformError, Refused
from adapters.core.extras import require_extra
from adapters.matrix.client import open_client
from adapters.matrix.service import LIBRARIES, NAME, NOT_CROSS_SIGNED, MatrixConfig, is_user_id, platform
from adapters.pairing_steps import WAIT_SECONDS, WELCOME, Pairing, ask, run, say, show_link
from hub.api import ClawError, Json, Workspace, at_most, editing, parse, protect

if TYPE_CHECKING:
    from adapters.matrix.platform import Matrix

ACCOUNT = (
    "The bot needs a Matrix account of its own: make one in any Matrix app. Pairing logs in to it as a new device, and "
    "replaces its cross-signing identity. The password is not kept."
)
THE_CODE = "It answers with a code. If you have a chat with it already, leave that first."
NO_CROSS_SIGNING = "Your account has no cross-signing, so you will have to pair again for each new session."
IS_IT_YOURS = "These are not the keys that the bot was paired with. Did you change them yourself? [y/N] "


def pair(
    workspace: Workspace, token: str | None = None, yes: bool = False, owner: str | None = None, chat: str | None = None
) -> str:
    require_extra(NAME, *LIBRARIES)
    pairing = Pairing(workspace, NAME, MatrixConfig, chat)
    owner = owner or pairing.old_owner
    if owner and not is_user_id(owner):
        raise ClawError(f'"{owner}" is not a whole Matrix id, such as @you:example.org.')
    if not (sys.stdin.isatty() or (owner and pairing.settings.get("apiBaseUrl"))):
        raise ClawError("There is no terminal to ask on, so give --owner and CLAWMINI_MATRIX_API_BASE_URL.")
    address = pairing.settings.get("apiBaseUrl") or ask("The bot's homeserver: ")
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

    def bot_of(user_id: str) -> "Matrix":
        return platform(workspace, pairing.config.model_copy(update={"authorized_user_id": user_id}))

    bot = pairing.log_in(token, ACCOUNT, lambda _: _publish(bot_of(owner), password))
    link = f"https://matrix.to/#/{quote(bot)}"
    if owner:
        matrix = bot_of(owner)
        run(_look_up(matrix))
    else:
        show_link(f"From your own account, start a chat with {bot}. {THE_CODE}", link)
        matrix = _find_owner(bot_of)
    _pin(matrix)
    with editing(config_path(workspace, NAME)) as saved:
        saved["apiBaseUrl"] = pairing.config.api_base_url
    if owner and not matrix.rooms.joined:
        show_link(f"As {owner}, start a chat with {bot}. It joins once clawmini runs.", link)
    chat = pairing.save(matrix.owner.id)
    config_path(workspace, NAME).touch()  # a running hub then reads the pinned keys, even if no setting has changed
    return chat


async def _publish(matrix: "Matrix", password: str) -> str:
    async with matrix.connect() as bot:
        await matrix.device.publish(password)
        if not await matrix.device.is_cross_signed():
            say(NOT_CROSS_SIGNED)
        return bot


async def _look_up(matrix: "Matrix") -> None:
    async with matrix.connect():
        await matrix.owner.refresh()


def _pin(matrix: "Matrix") -> None:
    """Other keys than those that are pinned take a yes on the terminal, for which no flag stands in."""
    owner = matrix.owner
    keys = owner.identity.keys_to_pin
    say(f"The sessions of {owner.id}, with the keys that your Matrix app shows for them:")
    for device in owner.identity.vouched_for_by(keys):
        say(f"  {device.id!r}  {device.signing_key}")
    if not owner.identity.master_key:
        say(NO_CROSS_SIGNING)
    if keys == owner.pinned or (sys.stdin.isatty() and ask(IS_IT_YOURS).lower() in ("y", "yes")):
        owner.pin()
    else:
        say("The bot keeps to your earlier keys. To trust these, pair in a terminal and answer yes.")
    text = WELCOME.replace("/", matrix.limits.command_prefix)
    owner.file.data["welcome"] = {"text": text, "transaction": secrets.token_hex(12)}  # a running hub owns the keys
    run(owner.file.save())


def _find_owner(bot_of: Callable[[str], "Matrix"]) -> "Matrix":
    """Whoever can read the code holds the identity that it was encrypted for."""
    while True:
        room_id, inviter, invitation = run(_next_invitation(bot_of("")))
        matrix = bot_of(inviter)
        code = f"{secrets.randbelow(10**6):06}"
        is_owner = False
        try:
            is_owner = run(_send_code(matrix, room_id, invitation, code)) and _is_typed(code, inviter)
        finally:
            if not is_owner:
                run(_leave(matrix, room_id))
        if is_owner:
            return matrix
        say("The bot has left that room, and waits for another invitation.")


async def _next_invitation(matrix: "Matrix") -> tuple[str, str, Json]:
    """No sync names a position, so the keys that the owner's app has sent stay on the homeserver for the hub."""
    from adapters.matrix.receiver import sync_filter  # these need the extra
    from adapters.matrix.rooms import inviters

    async with at_most(WAIT_SECONDS), matrix.connect() as bot:
        while True:
            sync = await matrix.client.get("sync", query={"filter": sync_filter()})
            for room_id, invitation in sync.get("rooms", {}).get("invite", {}).items():
                senders = inviters(invitation, bot)
                if len(senders) == 1 and bot not in senders:
                    return room_id, senders.pop(), invitation
            await asyncio.sleep(1)
    raise ClawError(f"Nobody invited the bot within {WAIT_SECONDS // 60} minutes. Run `clawmini pair matrix` again.")


async def _send_code(matrix: "Matrix", room_id: str, invitation: Json, code: str) -> bool:
    content = {"msgtype": "m.text", "body": f"To pair, type {code} in the terminal."}
    async with matrix.connect():
        try:
            await matrix.owner.refresh()
            matrix.owner.pin()
            await matrix.rooms.consider_invitation(room_id, invitation)
            await matrix.rooms.send(await matrix.rooms.room(room_id), content)
        except PlatformError as fault:
            say(f"No code could be sent to {matrix.owner.id!r}. {fault}")
            return False
    return True


def _is_typed(code: str, inviter: str) -> bool:
    while answer := ask(f"The code that was sent to {inviter!r} (only Enter if that is not you): "):
        if answer == code:
            return True
        say("That is not the code.")
    return False


async def _leave(matrix: "Matrix", room_id: str) -> None:
    async with matrix.connect():
        with suppress(Refused):
            await matrix.rooms.leave(room_id)
        await matrix.rooms.file.save()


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
