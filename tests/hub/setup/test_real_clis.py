from pathlib import Path

import pytest

from tests.emulators.model import HELLO
from tests.hub.drivers.test_end_to_end import each_cli, model  # noqa: F401


@pytest.mark.real_cli
@each_cli
def test_the_defaults_give_a_sandboxed_agent_that_answers_with_the_model_chosen(bare_hub, model, cli):  # noqa: F811
    hub = bare_hub
    hub.env |= cli.environment(Path(hub.env["HOME"]), model.url) | {"PATH": hub.env["PATH"]}

    assert f"It answered: {HELLO}" in hub.cli("setup", "--yes", "--agent", cli.name).stderr
    assert "It confines: default" in hub.cli("doctor").stdout

    hub.send("MSG-one")
    assert hub.send("/model")["buttons"]
    hub.send(f"/model {cli.other_model}")
    assert hub.send("MSG-two")["content"] == f"{HELLO} seen=MSG-one,MSG-two"
    assert model.requests[-1].model == cli.other_model.rpartition("/")[2]


@pytest.mark.real_cli
@each_cli
def test_doctor_notices_a_cli_that_is_logged_out(hub, model, cli, tmp_path):  # noqa: F811
    hub.cli("agents", "add", "me", "-t", cli.name)
    plain = dict(hub.env)
    (tmp_path / "new home").mkdir()
    hub.env |= cli.environment(Path(hub.env["HOME"]), model.url) | {"PATH": hub.env["PATH"]}
    hub.cli("doctor")

    hub.env = plain | {"HOME": str(tmp_path / "new home")}
    assert "login of me" in hub.cli("doctor", code=int(cli.name != "opencode")).stdout
    assert not model.requests
