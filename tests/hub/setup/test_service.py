"""`clawmini service`, with stand-ins for systemctl and launchctl that start the hub from the installed file."""

import stat
from pathlib import Path

import pytest

from hub.control import client
from tests.harness import Hub
from tests.hub.setup import standins


@pytest.fixture
def bare_hub(tmp_path):
    hub = Hub(tmp_path, 'my "wörk" 100% $HOME')
    standins.install(hub.bin, "loginctl", standins.LOGINCTL)
    yield hub
    hub.close()


def units(hub):
    return [path for kind in ("service", "plist") for path in Path(hub.env["HOME"]).rglob(f"*.{kind}")]


@pytest.mark.parametrize("manager", ["systemctl", "launchctl"])
def test_the_service_keeps_the_shells_path_and_proxy(hub, tmp_path, manager):
    standins.install(hub.bin, manager, standins.MANAGER)
    versions = tmp_path / "version manager" / "50%" / "bin"
    standins.install(versions, "helper", 'echo "$https_proxy|$MY_API_KEY|$OTHER_API_KEY"', "/bin/sh")
    hub.agent("helper")
    hub.start()
    assert "helper" in hub.send("hi")["stderr"]
    plain_shell = dict(hub.env)
    hub.env |= {"PATH": f"{versions}:{hub.env['PATH']}", "https_proxy": "http://a%40b@127.0.0.1:9"}
    hub.env |= {"MY_API_KEY": 'k"\\$y', "OTHER_API_KEY": "other", "CLAWMINI_TELEGRAM_BOT_TOKEN": "1:dummy-token"}

    told = hub.cli("service", "install", "--keep", "MY_API_KEY").stderr

    assert hub.process.wait(60) == 0
    assert hub.send("hi")["content"].strip() == 'http://a%40b@127.0.0.1:9|k"\\$y|'
    assert "--keep OTHER_API_KEY" in told and "`clawmini pair` stores a token" in told
    [unit] = units(hub)
    assert b"dummy-token" not in unit.read_bytes() and stat.S_IMODE(unit.stat().st_mode) == 0o600

    hub.env = plain_shell
    assert f"It runs {versions}/helper" in hub.cli("doctor").stdout
    hub.cli("service", "install")
    assert "needs `helper`, which is not on the service's PATH" in hub.cli("doctor", code=1).stdout

    hub.cli("service", "uninstall")
    assert not units(hub) and not client.is_running(hub.workspace)
    assert "No service is installed" in hub.cli("service", "uninstall").stderr


def test_a_service_that_cannot_be_installed_leaves_no_file_and_the_hub_running(hub):
    assert "neither systemd nor launchd" in hub.cli("service", "install", code=1).stderr
    standins.install(hub.bin, "systemctl", standins.MANAGER)
    (Path(hub.env["HOME"]) / "no-bus").touch()
    hub.start()

    assert "Failed to connect to bus" in hub.cli("service", "install", code=1).stderr
    assert "clawmini pair" in hub.cli("service", "install", "--keep", "CLAWMINI_DISCORD_BOT_TOKEN", code=1).stderr
    assert "clawmini pair" in hub.cli("service", "install", "--keep", "CLAWMINI_SLACK_APP_TOKEN", code=1).stderr
    assert not units(hub) and client.is_running(hub.workspace)


def test_doctor_notices_a_service_whose_hub_is_down(hub):
    standins.install(hub.bin, "systemctl", standins.MANAGER)
    hub.cli("service", "install")
    hub.cli("down")

    assert "the hub is not running. `journalctl --user -u clawmini-" in hub.cli("doctor", code=1).stdout


def test_installing_turns_lingering_on_or_fails_saying_why(hub):
    standins.install(hub.bin, "systemctl", standins.MANAGER)
    home = Path(hub.env["HOME"])
    (home / "no-polkit").touch()

    assert "Access denied" in hub.cli("service", "install", code=1).stderr
    assert "sudo loginctl enable-linger" in hub.cli("doctor", code=1).stdout

    (home / "no-polkit").unlink()
    hub.cli("service", "install")
    assert (home / "linger").exists()


def test_launchd_names_a_missing_desktop_session_and_a_guarded_folder(hub):
    standins.install(hub.bin, "launchctl", standins.MANAGER)
    home = Path(hub.env["HOME"])
    (home / "no-desktop").touch()
    hub.cli("agents", "add", "notes", "-d", home / "Documents/notes")

    assert "desktop session" in hub.cli("service", "install", code=1).stderr
    assert not units(hub)

    (home / "no-desktop").unlink()
    assert "~/Documents" in hub.cli("service", "install").stderr
    assert "Full Disk Access" in hub.cli("doctor").stdout
