import json
import subprocess
import sys
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from hub.runtime.errors import ClawError
from hub.workspace.dates import load_locale, spoken
from hub.workspace.paths import Workspace

INSTANT = datetime(2027, 1, 4, 17, tzinfo=UTC)


def workspace_with(folder, **settings):
    (folder / ".clawmini").mkdir()
    (folder / ".clawmini/settings.json").write_text(json.dumps(settings))
    return Workspace(folder)


@pytest.mark.parametrize(
    ("locale", "day"),
    [(None, "4 January 2027"), ("en-US", "January 4, 2027"), ("fi", "4. tammikuuta"), ("no such", "4 January 2027")],
)
def test_a_date_has_the_owners_zone_and_the_month_as_a_word(tmp_path, locale, day):
    text = spoken(workspace_with(tmp_path, timezone="America/Los_Angeles", locale=locale), INSTANT)
    assert day in text
    assert "9:00" in text.replace(".", ":")
    assert text.endswith("(America/Los_Angeles)")


def test_plain_english_is_what_babel_would_give(tmp_path):
    (british := tmp_path / "british").mkdir()
    workspaces = workspace_with(tmp_path, timezone="UTC"), workspace_with(british, timezone="UTC", locale="en-IE")
    for instant in (INSTANT, INSTANT.replace(hour=0, second=7)):
        assert len({spoken(workspace, instant).replace(",", "") for workspace in workspaces}) == 1


def test_without_babel_the_default_locale_works_and_another_names_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "babel", None)
    assert load_locale("en_GB") is None
    with pytest.raises(ClawError, match="pip install babel"):
        load_locale("sv-SE")
    assert "4 January 2027" in spoken(workspace_with(tmp_path, timezone="UTC", locale="sv-SE"), INSTANT)


def test_a_given_zone_wins(tmp_path):
    text = spoken(workspace_with(tmp_path, timezone="UTC"), INSTANT, ZoneInfo("Asia/Tokyo"))
    assert text == "Tuesday, 5 January 2027 02:00 (Asia/Tokyo)"


@pytest.mark.parametrize(("tz", "name"), [("Europe/Berlin", "Europe/Berlin"), ("CET-1CEST,M3.5.0,M10.5.0/3", None)])
def test_the_machines_zone_is_the_default_and_a_posix_rule_is_no_crash(tmp_path, tz, name):
    workspace_with(tmp_path)
    script = "import pathlib, hub.workspace.dates as d; print(d.zone(d.Workspace(pathlib.Path())).key)"
    ran = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env={"TZ": tz}, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert ZoneInfo(ran.stdout.strip()).key == (name or ran.stdout.strip())
