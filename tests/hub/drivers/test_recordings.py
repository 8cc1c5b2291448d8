import re
import subprocess
import sys
from pathlib import Path

from tests.hub.drivers.clis import REPOSITORY

HERE = Path(__file__).parent


def test_recordings_hold_no_path_of_the_machine_that_made_them():
    tapes = list(HERE.glob("recordings/*/*.tape"))
    assert tapes
    local = rf'clawmini[0-9a-f]{{8}}|["\s](/root|/home|/Users|{re.escape(str(REPOSITORY))})/'
    assert [tape.name for tape in tapes if re.search(local, tape.read_text())] == []


def test_a_driver_that_strays_from_its_recording_is_caught(tmp_path):
    (tmp_path / "tape").write_text('> {"allow": false}\n< {"at": "/ROOT"}\n')

    def play(line):
        command = [sys.executable, HERE / "tape.py", "play", tmp_path / "tape", '{"/ROOT": "/here"}']
        return subprocess.run(command, input=line, capture_output=True, text=True)

    assert play('{"allow":false}\n').stdout == '{"at": "/here"}\n'
    assert "record it again" in play('{"allow":true}\n').stderr
