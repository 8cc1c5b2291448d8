"""Pins symbolic links so that they can't be replaced, and then starts the sandbox.

A mount point can't be removed or renamed, but bubblewrap follows a link that it is told to mount on. So this mounts
each link on itself, in an outer namespace whose mounts the sandbox inherits and can't undo.
"""

import ctypes
import json
import os
import sys

from hub.sandbox.mounting import checked, libc

MS_BIND = 0x1000
MS_REMOUNT = 0x20
INERT = 0xF  # read-only, nosuid, nodev and noexec. Bubblewrap would fail to add any of these to a link
PR_CAP_AMBIENT = 47
CLEAR_ALL = 4


def main(links: str, *command: str) -> None:
    for link in json.loads(links):
        try:
            for flags in (MS_BIND, MS_BIND | MS_REMOUNT | INERT):
                itself = f"/proc/self/fd/{os.open(link, os.O_PATH | os.O_NOFOLLOW)}".encode()
                checked(libc.mount(itself, itself, None, ctypes.c_ulong(flags), None))
        except OSError as error:
            sys.exit(
                f"The sandbox can't keep {link} read-only on this machine ({error.strerror}), because it is a "
                "symbolic link that the agent could replace. Put what it points to in its place."
            )
    libc.prctl(PR_CAP_AMBIENT, *map(ctypes.c_ulong, (CLEAR_ALL, 0, 0, 0)))  # bubblewrap refuses to inherit any
    os.execv(command[0], command)
