"""Dates as the owner reads them: in their time zone and language, with the month as a word."""

import functools
import logging
import shlex
import sys
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from hub.runtime.errors import ClawError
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
    locale = _locale_or_english(last_good_settings(workspace).locale)
    default_zone = zone(workspace)

    def speak(instant: datetime, zone: ZoneInfo | None) -> str:
        local = instant.astimezone(zone or default_zone)
        words = _in_locale(local, locale) if locale else _in_english(local)
        return f"{words} ({local.tzinfo})"

    return speak


def _in_english(local: datetime) -> str:
    seconds = f":{local:%S}" if local.second else ""
    return f"{local:%A}, {local.day} {local:%B %Y %H:%M}{seconds}"


def _in_locale(local: datetime, locale: "Locale") -> str:
    from babel.dates import format_date, format_time

    day = format_date(local, "full", locale)  # the shorter forms give the month as a number in some languages
    time = format_time(local, "medium" if local.second else "short", local.tzinfo, locale)
    return f"{day} {time}"


def load_locale(name: str | None) -> "Locale | None":
    """None for the default, British English, which needs no Babel."""
    if not name or name.replace("_", "-").lower() == "en-gb":
        return None
    try:
        from babel import Locale, UnknownLocaleError
    except ImportError:
        install = shlex.join([sys.executable, "-m", "pip", "install", "babel"])
        raise ClawError(f'Dates are in English, since "locale" needs Babel. Run `{install}`, and restart.') from None
    try:
        return Locale.parse(name.replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        raise ClawError(f'"locale" is "{name}", which is not a locale. Use a name such as de-DE.') from None


@functools.cache
def _locale_or_english(name: str | None) -> "Locale | None":
    try:
        return load_locale(name)
    except ClawError as error:  # a date is still worth showing
        log.warning("%s", error)
        return None
