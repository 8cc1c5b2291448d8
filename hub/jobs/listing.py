"""Jobs as every front end shows them."""

from collections.abc import Iterable

from hub import dates
from hub.chatlog.records import timestamp
from hub.errors import ClawError
from hub.jobs.book import Book, Entry
from hub.workspace.files import Json
from hub.workspace.paths import Workspace

EVERYTHING = slice(None)


def described(workspace: Workspace, entries: Iterable[Entry]) -> list[Json]:
    """Each as it is stored, less the values in `env`, and with its next run."""
    speak, home, found = dates.speaker(workspace), dates.zone(workspace), []
    for entry in entries:
        job, due = entry.job, entry.due
        kind, text = job.schedule.given
        shown = {key: value for key, value in entry.raw.items() if key != "env"}
        shown |= {"id": job.id, "envNames": sorted(job.env)}
        shown["scheduleText"] = "once" if kind == "at" else f"{kind} {text}"
        shown |= {"nextRun": due and timestamp(due), "nextRunText": speak(due, job.zone(home)) if due else ""}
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
