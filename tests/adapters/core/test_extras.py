import subprocess
import sys


def test_the_entry_points_of_slack_and_matrix_load_none_of_their_libraries():
    script = "import sys, adapters.matrix.service, adapters.slack.service; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"slack_sdk", "vodozemac", "cryptography"} & set(loaded)
