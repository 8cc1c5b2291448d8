"""Jobs as every front end shows them."""

from collections.abc import Iterable
from zoneinfo import ZoneInfo

from hub.api import ClawError, Json, Workspace, dates, timestamp
from hub.features.jobs.book import Book, Entry

EVERYTHING = slice(None)


def described(workspace: Workspace, entries: Iterable[Entry]) -> list[Json]:
    """Each as it is stored, less the values in `env`, and with its next run."""
    speak = dates.speaker(workspace)
    found = []
    for entry in entries:
        raw = entry.raw
        due = entry.due
        zone = ZoneInfo(raw["timezone"]) if raw.get("timezone") else None
        kind = next(kind for kind in ("cron", "every", "at") if raw["schedule"].get(kind))
        shown = {key: value for key, value in raw.items() if key != "env"}
        shown |= {"id": entry.id, "envNames": sorted(raw.get("env") or ())}
        shown["scheduleText"] = "once" if kind == "at" else f"{kind} {raw['schedule'][kind]}"
        shown |= {"nextRun": due and timestamp(due), "nextRunText": speak(due, zone) if due else ""}
        found.append(shown)
    return found


def listed(workspace: Workspace, book: Book, part: slice = EVERYTHING) -> list[Json]:
    """The soonest first, then those that can't run, each with its `error`."""
    if book.unreadable:
        raise ClawError(book.unreadable)
    blank: Json = {"schedule": {}, "scheduleText": "", "envNames": [], "nextRun": None, "nextRunText": ""}
    broken = [{"id": name, **blank, "error": job.error} for name, job in book.broken.items()]
    wanted = [*book.upcoming(), *broken][part]
    entries = [job for job in wanted if isinstance(job, Entry)]
    return described(workspace, entries) + [job for job in wanted if isinstance(job, dict)]
