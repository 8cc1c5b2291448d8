"""The only errors that a platform raises, typed by what the caller does next. Their text never holds a token."""


class PlatformError(Exception):
    """Its text is shown to the owner, so it says what happened in plain words."""

    after: float | None = None  # seconds to wait, if the platform named a time


class TryAgain(PlatformError):
    """A fault that passes: a rate limit, a 5xx, a cut connection, a bot that the owner has blocked."""

    def __init__(
        self, reason: str, *, after: float | None = None, maybe_done: bool = False, still_connected: bool = False
    ) -> None:
        super().__init__(reason)
        self.after = after
        self.maybe_done = maybe_done  # the request may have taken effect, though no answer says so
        self.still_connected = still_connected  # from `receive`: call it again without a new `connect`


class Refused(PlatformError):
    """This request will never succeed as it is. Others may."""


class Misconfigured(PlatformError):
    """Nothing works until the owner changes a setting. The text is one line that says which."""
