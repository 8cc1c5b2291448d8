"""A mark that a child hands down to all its descendants, whatever group or session they move to.

On Linux it is a number, kept as the soft limit on file locks: the kernel copies that limit to each new process and
does not enforce it. Unlike a variable, it outlives `env -i` and a server that writes over its environment, and it does
not travel with a copy of the environment to a process that is no descendant. Elsewhere the mark is a variable.
"""

import contextlib
import re
import resource
import secrets
import sys
import uuid
from collections.abc import Iterator, Mapping

VARIABLE = "CLAW_PROCESS_MARK"
_LOCKS = 10  # Linux's RLIMIT_LOCKS, for which `resource` has no name
_SMALLEST = 1 << 62
_OWN_LIMITS = resource.getrlimit(_LOCKS) if sys.platform == "linux" else (0, 0)


def new() -> str:
    if _OWN_LIMITS[1] == resource.RLIM_INFINITY:
        return str(_SMALLEST + secrets.randbelow(_SMALLEST))
    return uuid.uuid4().hex


def is_limit(mark: str) -> bool:
    return mark.isdecimal() and len(mark) == len(str(_SMALLEST))


def limit_of(pid: int) -> str:
    """Read from /proc, since `prlimit` is refused for a set-group-id program such as ssh-agent."""
    with open(f"/proc/{pid}/limits") as limits:
        return "".join(re.findall(r"Max file locks +(\d+)", limits.read()))


def is_inherited(pid: int, env: Mapping[str, str]) -> bool:
    """Whether a process got this environment by descent, as far as this system can tell, and not as a copy."""
    mark = env.get(VARIABLE, "")
    return not is_limit(mark) or limit_of(pid) == mark


@contextlib.contextmanager
def handed_down(mark: str) -> Iterator[None]:
    """A process that the block makes before it first waits has the mark from its first moment."""
    if not is_limit(mark):
        yield
        return
    resource.setrlimit(_LOCKS, (int(mark), resource.RLIM_INFINITY))
    try:
        yield
    finally:
        resource.setrlimit(_LOCKS, _OWN_LIMITS)
