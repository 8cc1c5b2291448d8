"""The hub's own log, with no secret in it."""

import logging
import logging.handlers
import sys

from hub.runtime.secrets import redact
from hub.workspace.paths import Workspace

OURS = ("hub", "adapters", "agent_api")


class _Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def configure(workspace: Workspace, echo: bool) -> None:
    file = logging.handlers.RotatingFileHandler(workspace.hub_log, maxBytes=5 << 20, backupCount=1, encoding="utf-8")
    handlers: list[logging.Handler] = [file, logging.StreamHandler()] if echo else [file]
    for handler in handlers:
        handler.setFormatter(_Redacting("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=handlers)
    logging.raiseExceptions = False  # on a full disk it would print each message, unredacted
    logging.captureWarnings(True)
    for name in OURS:
        logging.getLogger(name).setLevel(logging.INFO)
    sys.excepthook = lambda kind, error, trace: logging.critical("The hub crashed.", exc_info=(kind, error, trace))
