"""`rig` runs a test on each CLI twice: for real, and on a recording. CLAWMINI_TEST_RECORD=1 renews the recordings.

`@pytest.mark.clis("claude")` narrows the CLIs. A test that is marked `real_cli` has no recording.
"""

import contextlib
import os
import re
import shutil
import tempfile
import uuid
from pathlib import Path

import pytest

from tests.emulators.model import ModelServer
from tests.hub.drivers import clis, isolation
from tests.hub.drivers.rig import Rig

RECORDINGS = Path(__file__).with_name("recordings")
RECORD = os.environ.get("CLAWMINI_TEST_RECORD")


def pytest_generate_tests(metafunc):
    if "rig" not in metafunc.fixturenames:
        return
    marker = metafunc.definition.get_closest_marker("clis")
    chosen = [cli for cli in clis.known() if not marker or cli.name in marker.args]
    taped = not metafunc.definition.get_closest_marker("real_cli")
    real = "record" if taped and RECORD else None
    cases = [pytest.param((cli, real), id=f"{cli.name}-real", marks=pytest.mark.real_cli) for cli in chosen]
    cases += [pytest.param((cli, "play"), id=f"{cli.name}-recorded") for cli in chosen if taped]
    metafunc.parametrize("rig", cases, indirect=True)


@pytest.fixture
async def rig(request):
    cli, mode = request.param
    name = re.sub(r"^test_|\w+-(real|recorded)", "", request.node.name)
    stem = RECORDINGS / cli.name / "_".join(re.findall(r"\w+", name))
    if mode == "record":
        stem.parent.mkdir(parents=True, exist_ok=True)
        for old in stem.parent.glob(f"{stem.name}.*"):
            old.unlink()
    # Letters and digits alone: some CLIs name a folder after this one, and a recording has to hide that too.
    root = Path(tempfile.gettempdir(), f"clawmini{uuid.uuid4().hex[:8]}").resolve()
    root.mkdir()
    async with contextlib.AsyncExitStack() as stack:
        stack.callback(shutil.rmtree, root, ignore_errors=True)
        if mode != "play":
            stack.enter_context(isolation.loopback_only())
        model = await stack.enter_async_context(ModelServer())
        stack.enter_context(isolation.only(cli.environment(root / "home", model.url) | {"PYTEST_CURRENT_TEST": name}))
        yield await stack.enter_async_context(Rig(cli, root, model, mode, stem))
