"""A job, as a chat's `settings.json` holds it."""

from typing import TYPE_CHECKING, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from hub.api import Env, Id, Invalid, Limits, Model, Zone

if TYPE_CHECKING:
    from hub.features.jobs.timetable import Timetable

TEXT_LIMIT = 100_000  # characters; every job of a chat is in one file


class Schedule(Model):
    cron: str | None = Field(None, max_length=500)
    every: str | None = Field(None, max_length=500)
    at: str | None = Field(None, max_length=500)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if [self.cron, self.every, self.at].count(None) != 2:
            raise ValueError('give exactly one of "cron", "every" and "at"')
        return self

    @property
    def given(self) -> tuple[str, str]:
        kinds = (("cron", self.cron), ("every", self.every), ("at", self.at))
        return next((kind, text) for kind, text in kinds if text is not None)


class JobSession(Model):
    type: Literal["new"]


class Origin(Model):
    """Marks a job that an agent made."""

    limits: Limits
    chain: int = Field(1, ge=1)  # 1 if the owner's message or job led to it, 2 if such a job did, and so on
    directory: str | None = None  # where the owner allowed its check to run


class Job(Model):
    id: str = Field(min_length=1)  # the original clawmini allowed any name, so only new jobs are held to `check_id`
    schedule: Schedule
    message: str = Field("", max_length=TEXT_LIMIT)
    reply: str = Field("", max_length=TEXT_LIMIT)
    check: str = Field("", max_length=TEXT_LIMIT, pattern=r"^[^\x00]*$")
    agent_id: Id | None = None
    env: Env = {}
    session: JobSession | None = None
    timezone: Zone | None = None
    created_at: str | None = None
    made_by_agent: Origin | None = None

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not (self.message.strip() or self.reply.strip()):
            raise ValueError("a job needs a message for the agent, a reply for you, or both")
        return self

    def zone(self, default: ZoneInfo) -> ZoneInfo:
        return ZoneInfo(self.timezone) if self.timezone else default

    def timetable(self, default: ZoneInfo) -> "Timetable":
        from hub.features.jobs import timetable  # a hub with no job does without it

        kind, text = self.schedule.given
        try:
            if kind == "at":
                return timetable.at(text, self.zone(default))
            return (timetable.cron if kind == "cron" else timetable.every)(text, self.zone(default))
        except ValueError as error:
            raise Invalid(f"schedule.{kind}: {error}", {f"schedule.{kind}": str(error)}) from None
