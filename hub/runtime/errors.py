"""Errors whose text is meant for the user: what happened, and what to do."""


class ClawError(Exception):
    status = 400  # for the front ends that speak HTTP


class Unauthorized(ClawError):
    status = 401


class Forbidden(ClawError):
    status = 403


class NotFound(ClawError):
    status = 404


class Conflict(ClawError):
    status = 409


class OverLimit(ClawError):
    status = 413


class StorageError(ClawError):
    """Nothing was stored, so nothing may be acknowledged. Worth trying again."""

    status = 507


class DiskFull(StorageError):
    pass


class Invalid(ClawError):
    """Settings or a request body that can't be used. `fields` maps each dotted path to its complaint."""

    def __init__(self, message: str, fields: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.fields = fields or {}
