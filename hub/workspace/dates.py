"""Dates as the owner reads them: in their time zone and language, with the month as a word."""

import functools
import logging
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from hub.workspace.paths import Workspace
from hub.workspace.settings import last_good_settings

if TYPE_CHECKING:
    from babel import Locale

log = logging.getLogger(__name__)


def zone(workspace: Workspace) -> ZoneInfo:
    """The workspace's `timezone`, else the machine's."""
    name = last_good_settings(workspace).timezone
    return ZoneInfo(name) if name else _machine_zone()


@functools.cache
def _machine_zone() -> ZoneInfo:
    import tzlocal

    try:
        return ZoneInfo(tzlocal.get_localzone_name() or "UTC")
    except (LookupError, ValueError, OSError):  # such as a POSIX rule in TZ
        log.warning('This machine\'s time zone has no name, so UTC is used. Set "timezone" in settings.json.')
        return ZoneInfo("UTC")


def spoken(workspace: Workspace, instant: datetime, zone: ZoneInfo | None = None) -> str:
    """Such as `Monday, 4 January 2027 09:00 (Europe/Berlin)`."""
    return speaker(workspace)(instant, zone)


def speaker(workspace: Workspace) -> Callable[[datetime, ZoneInfo | None], str]:
    """`spoken` for many dates, with the settings read once."""
    name, home = last_good_settings(workspace).locale, zone(workspace)

    def speak(instant: datetime, zone: ZoneInfo | None) -> str:
        local = instant.astimezone(zone := zone or home)
        if not (locale := name and _locale(name)):  # Babel's tables take 4 MiB, which plain English can do without
            return f"{local:%A}, {local.day} {local:%B %Y %H:%M{':%S' if local.second else ''}} ({zone.key})"
        from babel.dates import format_date, format_time

        day = format_date(local, "full", locale)  # the shorter forms give the month as a number in some languages
        return f"{day} {format_time(local, 'medium' if local.second else 'short', zone, locale)} ({zone.key})"

    return speak


@functools.cache
def _locale(name: str) -> "Locale | None":
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(name.replace("-", "_"))
    except (ValueError, UnknownLocaleError):  # a date is still worth showing
        log.warning('"locale" in settings.json is "%s", which is not a locale. Use a name such as de-DE.', name)
        return None
