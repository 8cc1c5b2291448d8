"""The libraries that only one adapter needs are an extra of the package, named after that adapter."""

import shlex
import sys
from importlib.util import find_spec

from hub.api import ClawError


def require_extra(name: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        command = shlex.join([sys.executable, "-m", "pip", "install", f".[{name}]"])
        raise ClawError(f"{name.title()} needs an extra. In clawmini's folder, run: {command}")
