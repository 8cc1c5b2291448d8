"""What is asked of a system that has F_FULLFSYNC. Its answers are played, so that this runs on Linux too."""

import errno
import fcntl
import os
from unittest import mock

import pytest

from hub.runtime.errors import StorageError
from hub.workspace.files import write_bytes

FULL_SYNC = 51


@pytest.fixture
def system(monkeypatch):
    system = mock.Mock()
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", FULL_SYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", system.fcntl)
    monkeypatch.setattr(os, "fsync", system.fsync)
    return system


def test_the_file_and_its_folder_are_flushed_from_the_drives_cache(system, tmp_path):
    write_bytes(tmp_path / "file", b"data")
    assert system.mock_calls == [mock.call.fcntl(mock.ANY, FULL_SYNC)] * 2


def test_a_file_system_without_it_gets_fsync(system, tmp_path):
    system.fcntl.side_effect = OSError(errno.ENOTSUP, "Operation not supported")
    write_bytes(tmp_path / "file", b"data")
    assert system.fsync.call_count == 2


def test_a_failed_flush_is_a_failed_write(system, tmp_path):
    system.fcntl.side_effect = OSError(errno.EIO, "Input/output error")
    with pytest.raises(StorageError):
        write_bytes(tmp_path / "file", b"data")
