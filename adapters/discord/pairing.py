"""Pairing on Discord: the token names the application, and the application names its owner."""

import asyncio
import sys
from contextlib import suppress
from dataclasses import dataclass

import discord

from adapters.core.errors import TryAgain
from adapters.discord.client import is_invited, open_client, translated
from adapters.discord.config import DiscordConfig
from adapters.discord.platform import Discord, open_dm
from adapters.pairing_steps import WAIT_SECONDS, Pairing, ask, check_owner, run, say, show_link, welcome
from hub.api import ClawError, Workspace, at_most

WHERE = "At https://discord.com/developers/applications choose New Application, then Bot, then Reset Token."
PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    create_public_threads=True,
    read_message_history=True,
    attach_files=True,
    add_reactions=True,
)


@dataclass(frozen=True)
class _Application:
    id: int
    bot_name: str
    owner_id: str
    owner_name: str
    invited: bool


def pair(
    workspace: Workspace, token: str | None = None, yes: bool = False, owner: str | None = None, chat: str | None = None
) -> str:
    owner = owner and check_owner(owner)
    pairing = Pairing(workspace, "discord", DiscordConfig, chat)
    application = pairing.log_in(token, WHERE, _describe)
    say(f"The token belongs to {application.bot_name}.")
    owner = owner or _confirmed_owner(application, pairing.old_owner, yes)
    run(_check_owner(pairing.config, owner))
    chat = pairing.save(owner)
    if not application.invited:
        link = discord.utils.oauth_url(application.id, permissions=PERMISSIONS)
        show_link("A bot can DM only those who share a server with it. Add it to a private server of yours:", link)
        if not (sys.stdin.isatty() and run(_wait_for_invite(pairing.config))):
            say("Once it has joined, send it a DM.")
            return chat
    welcome(Discord(pairing.config))
    return chat


def _confirmed_owner(application: _Application, old_owner: str, yes: bool) -> str:
    owner = f"{application.owner_name} (user {application.owner_id})"
    say(f"The application's owner is {owner}.")
    if old_owner not in ("", application.owner_id):
        say(f"That would shut out user {old_owner}, who is paired now. To keep them, give --owner {old_owner}.")
    if yes:
        return application.owner_id
    if not sys.stdin.isatty():
        raise ClawError(f"Give --yes to let in {owner}, or --owner with another user's id.")
    if ask("Is that you? Only they will be heard. [Y/n] ").lower() in ("", "y", "yes"):
        return application.owner_id
    say("In Discord, switch on Settings > Advanced > Developer Mode, then open your profile and choose Copy User ID.")
    while not (typed := ask("Your user id: ")).isdecimal():
        say("That is a long number, not your user name.")
    return typed


async def _describe(config: DiscordConfig) -> _Application:
    async with open_client(config) as client, translated():
        application = client.application
        assert application
        # A team's application names a stand-in user as its owner.
        team_owner = application.team and application.team.owner_id
        owner = await client.fetch_user(team_owner) if team_owner else application.owner
        return _Application(application.id, client.bot.name, str(owner.id), owner.name, await is_invited(client))


async def _check_owner(config: DiscordConfig, owner: str) -> None:
    async with open_client(config) as client:
        await open_dm(client, owner)


async def _wait_for_invite(config: DiscordConfig) -> bool:
    say("Waiting for it to join. The pairing is saved, so Ctrl-C loses nothing.")
    async with at_most(WAIT_SECONDS), open_client(config) as client:
        while True:
            with suppress(TryAgain):
                if await is_invited(client):
                    return True
            await asyncio.sleep(2)
    return False
