"""The adapter contract. Each test runs once for every emulator that can do what the test `needs`."""

import os
import pkgutil
import tomllib
from pathlib import Path

import pytest

from tests.adapters.matrix.app import RealMatrix
from tests.adapters.rig import Bot
from tests.emulators.discord import FakeDiscord
from tests.emulators.pigeon import FakePigeon
from tests.emulators.slack import FakeSlack
from tests.emulators.telegram import FakeTelegram

PIGEON = Path(__file__).parents[1] / "pigeon"
PROBE = Path(__file__).parents[1] / "probe"


def emulators():
    if named := os.environ.get("CONTRACT_EMULATOR"):
        return [pkgutil.resolve_name(named)]
    return [FakeTelegram, FakeDiscord, FakeSlack, FakePigeon, RealMatrix]


def pytest_generate_tests(metafunc):
    if "emulator" in metafunc.fixturenames:
        needed = [name for mark in metafunc.definition.iter_markers("needs") for name in mark.args]
        able = [each for each in emulators() if all(getattr(each, name, False) for name in needed)]
        marks = {RealMatrix: pytest.mark.real_matrix}
        cases = [pytest.param(each, id=each.name, marks=marks.get(each, ())) for each in able]
        metafunc.parametrize("emulator", cases)


@pytest.fixture
async def bot(hub, emulator, tmp_path, request):
    """Not started yet."""
    if emulator is FakePigeon:
        hub.env["PYTHONPATH"] = os.pathsep.join(map(str, [PIGEON, register(PIGEON, tmp_path / "site")]))
    arguments = (request.getfixturevalue("matrix_owner"), hub) if emulator is RealMatrix else ()
    async with emulator(*arguments) as app:
        yield Bot(hub, app)
        hub.close()
    assert app.token not in hub.log


@pytest.fixture
def probed(bot, tmp_path):
    """`bot`, with the feature in `tests/adapters/probe`."""
    paths = [bot.hub.env.get("PYTHONPATH"), PROBE, register(PROBE, tmp_path / "probe")]
    bot.hub.env["PYTHONPATH"] = os.pathsep.join(map(str, filter(None, paths)))
    return bot


def register(package, site):
    """Declare a package's entry points as installing it would, for this hub alone."""
    project = tomllib.loads((package / "pyproject.toml").read_text())["project"]
    info = site / f"{project['name'].replace('-', '_')}-{project['version']}.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    groups = project["entry-points"].items()
    lines = [line for group, points in groups for line in (f"[{group}]", *map(" = ".join, points.items()))]
    (info / "entry_points.txt").write_text("\n".join(lines))
    return site
