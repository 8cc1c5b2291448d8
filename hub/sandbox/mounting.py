"""Adds a read-only mount to a sandbox that is already running. It needs Linux 5.12."""

import ctypes
import fcntl
import os
import struct
import sys

_OPEN_TREE = 428  # these system calls have the same number on every processor
_MOVE_MOUNT = 429
_MOUNT_SETATTR = 442
_NS_GET_USERNS = 0xB701
_CLONE_NEWNS = 0x20000
_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_AT_EMPTY_PATH = 0x1000
_AT_RECURSIVE = 0x8000
_OPEN_TREE_CLONE = 1
_MOVE_MOUNT_F_EMPTY_PATH = 4
_READ_ONLY = 0x7  # with nosuid and nodev

libc = ctypes.CDLL(None, use_errno=True)


def mount(namespace: int, target: str, source: str | None) -> None:
    """Puts the hub's file `source` over `target`, or else makes `target` itself read-only. No link is followed."""
    child = os.fork()  # a process can't come back from another user namespace
    if child:
        os.waitpid(child, 0)
        return
    try:
        _mount(namespace, target, source)
    except FileNotFoundError:  # it has gone again, and the next one will be covered
        pass
    except OSError as error:
        print(f"The sandbox could not mount {target}: {error.strerror}.", file=sys.stderr, flush=True)
    finally:
        os._exit(0)


def _mount(namespace: int, target: str, source: str | None) -> None:
    libc.setns(fcntl.ioctl(namespace, _NS_GET_USERNS), 0)  # refused if root's sandbox has none of its own
    if source:
        checked(libc.unshare(_CLONE_NEWNS))  # the hub's files, with the right to mount them
        tree = _detached(source)
        checked(libc.setns(namespace, _CLONE_NEWNS))
    else:
        checked(libc.setns(namespace, _CLONE_NEWNS))
        tree = _detached(target)
    _call(_MOVE_MOUNT, tree, b"", _AT_FDCWD, os.fsencode(target), _MOVE_MOUNT_F_EMPTY_PATH)


def _detached(path: str) -> int:
    tree = _call(_OPEN_TREE, _AT_FDCWD, os.fsencode(path), _OPEN_TREE_CLONE | _AT_RECURSIVE | _AT_SYMLINK_NOFOLLOW)
    attributes = struct.pack("4Q", _READ_ONLY, 0, 0, 0)
    _call(_MOUNT_SETATTR, tree, b"", _AT_EMPTY_PATH | _AT_RECURSIVE, attributes, len(attributes))
    return tree


def _call(*arguments: int | bytes) -> int:
    return checked(libc.syscall(*(ctypes.c_long(one) if isinstance(one, int) else one for one in arguments)))


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
