"""The REST routes of the application: its users, commands and interactions."""

import re
import time

from tests.emulators.discord.channels import Channels
from tests.emulators.discord.errors import ApiError, require
from tests.emulators.discord.objects import BOT_ID, GUILD_ID, LOADING, blank, snowflake, user
from tests.emulators.events import Event

REPLY, DEFERRED_REPLY, DEFERRED_UPDATE, UPDATE, MODAL = 4, 5, 6, 7, 9
MESSAGE_CONTENT_LIMITED = 1 << 19


class Api(Channels):
    def __init__(self, token="fake.discord.token", owner_id=1):
        super().__init__(token, owner_id)
        self.commands = []
        self.team_owned = False
        self._interactions = {}

    def route(self, method, path, body):
        match method, *path:
            case "GET", "users", "@me", "guilds":
                return [{"id": GUILD_ID, "name": "Home", "features": []}] if self.in_guild else []
            case "GET", "users", user_id:
                return user(BOT_ID if user_id == "@me" else int(user_id))
            case ("GET", "oauth2", "applications", "@me") | ("GET", "applications", "@me"):
                return self._application()
            case "POST", "users", "@me", "channels":
                if str(body["recipient_id"]) == BOT_ID:
                    raise ApiError(400, 50007, "Cannot send messages to this user")
                return self._dm_channel(int(body["recipient_id"]))
            case "GET", "applications", _, "commands":
                return self.commands
            case "PUT", "applications", _, "commands":
                return self._set_commands(body["items"])
            case "POST", "interactions", _, token, "callback":
                return self._callback(self._interactions.get(token), body)
            case _, "webhooks", _, token, *rest:
                return self._follow_up(method, self._interactions.get(token, {}), rest, body)
            case _, "channels", channel_id, *rest:
                return self._in_channel(method, channel_id, rest, body)
        raise ApiError(404, 0, "404: Not Found")

    def _application(self):
        app = {"id": BOT_ID, "name": "Hub", "description": "", "icon": None, "verify_key": "", "bot_public": False}
        app |= {"bot_require_code_grant": False, "flags": MESSAGE_CONTENT_LIMITED if self.allow_privileged else 0}
        if not self.team_owned:
            return app | {"owner": user(self.owner_id)}
        # A team's application names a stand-in user as its owner.
        team = {"id": "700", "name": "Team", "icon": None, "owner_user_id": str(self.owner_id), "members": []}
        return app | {"owner": user(700), "team": team}

    def _set_commands(self, items):
        names = [item["name"] for item in items]
        require(len(set(names)) == len(names) <= 100, "commands", "At most 100, with unique names.")
        for part in [*items, *(option for each in items for option in each.get("options", []))]:
            valid = re.fullmatch(r"[-\w]{1,32}", part["name"]) and part["name"] == part["name"].lower()
            require(valid, "name", "Invalid.")
            require(1 <= len(part.get("description", "")) <= 100, "description", "Must be 1 to 100 in length.")
        self.commands = [item | {"id": snowflake(), "application_id": BOT_ID} for item in items]
        return self.commands

    def _callback(self, interaction, body):
        if interaction and "original" in interaction:
            raise ApiError(400, 40060, "Interaction has already been acknowledged.")
        if not interaction or time.monotonic() - interaction["at"] > 3:
            raise ApiError(404, 10062, "Unknown interaction")
        kind, data = body["type"], (body.get("data") or {}) | {"files": body.get("files", {})}
        updates = kind in (DEFERRED_UPDATE, UPDATE)
        require("message" in interaction if updates else kind in (REPLY, DEFERRED_REPLY, MODAL), "type", "Invalid.")
        message = interaction["message"] if updates else None
        if kind in (REPLY, DEFERRED_REPLY, UPDATE):
            data["flags"] = data.get("flags", 0) | (LOADING if kind == DEFERRED_REPLY else 0)
            message = self._write(self._messages[message["id"]] if message else blank(interaction["channel_id"]), data)
        interaction["original"] = message["id"] if message else ""
        self.events.append(Event("answer", interaction["user_id"], 0, str(kind), body))
        summary = {"id": interaction["id"], "type": interaction["type"]}
        summary |= {"response_message_loading": kind == DEFERRED_REPLY}
        summary |= {"response_message_id": interaction["original"]} if message else {}
        return {"interaction": summary, "resource": {"type": kind} | ({"message": message} if message else {})}

    def _follow_up(self, method, interaction, rest, body):
        if "original" not in interaction or time.monotonic() - interaction["at"] > 900:
            raise ApiError(404, 10015, "Unknown Webhook")
        channel_id, original = interaction["channel_id"], interaction["original"]
        if rest:
            return self._on_message(method, channel_id, rest[1].replace("@original", original), [], body)
        first = self._messages.get(original, {})  # the first follow-up replaces "thinking..."
        return self._write(first if first.get("flags", 0) & LOADING else blank(channel_id), body)
