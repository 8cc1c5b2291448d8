"""A user who is logged in by subscription, as most are. The login is a dummy, and its issuer is a loopback server."""

import base64
import json
import os

import pytest
from aiohttp import web

from hub.drivers.contract import Next
from tests.emulators.certificates import self_signed
from tests.emulators.model import HELLO
from tests.emulators.proxy import proxy_to

pytestmark = pytest.mark.real_cli


def token(name, expires):
    claims = {"exp": expires, "https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "a"}}
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.{name}"


OLD, NEW = token("old", 1), token("renewed", 4_102_444_800)


@pytest.fixture
async def issuer(rig):
    """Renews any login. Gives the variables that lead a CLI to it."""

    async def answer(request):
        if not request.path.endswith("/oauth/token"):
            return web.json_response({}, status=404)
        renewed = {"access_token": NEW, "id_token": NEW, "refresh_token": "second", "expires_in": 28800}
        return web.json_response(renewed | {"scope": "user:inference user:profile"})

    names = "DNS:*.claude.com,DNS:*.anthropic.com,DNS:*.openai.com,DNS:chatgpt.com,DNS:*.googleapis.com"
    tls, pem = self_signed(rig.root, names)
    runner = web.ServerRunner(web.Server(answer), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    async with proxy_to(f"https://127.0.0.1:{runner.addresses[0][1]}") as proxy:
        trusted = dict.fromkeys(("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"), str(pem))
        yield trusted | {"HTTPS_PROXY": f"http://{proxy}", "NO_PROXY": "127.0.0.1"}
    await runner.cleanup()


def log_in_to_claude(home):
    del os.environ["ANTHROPIC_API_KEY"]
    login = {"accessToken": OLD, "refreshToken": "first", "expiresAt": 1000, "subscriptionType": "max"}
    login["scopes"] = ["user:inference", "user:profile"]
    (home / ".claude.json").write_text('{"hasCompletedOnboarding": true}')
    return home / ".claude/.credentials.json", {"claudeAiOauth": login}


def log_in_to_codex(home):
    config = home / ".codex/config.toml"
    config.write_text(config.read_text().replace('env_key = "SCRIPTED_API_KEY"', "requires_openai_auth = true"))
    tokens = {"id_token": OLD, "access_token": OLD, "refresh_token": "first", "account_id": "a"}
    return home / ".codex/auth.json", {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"}


LOGINS = {"claude": (log_in_to_claude, "settings.json"), "codex": (log_in_to_codex, "config.toml")}


@pytest.mark.clis("claude", "codex")
@pytest.mark.parametrize("folder", ["workspace", "home"])
async def test_an_expired_login_is_renewed_and_kept_in_the_sandbox(rig, issuer, folder):
    rig.directory = rig.root / folder
    log_in, settings = LOGINS[rig.cli.name]
    path, login = log_in(rig.home)
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(login))
    settings, dotfile = path.with_name(settings), rig.home / "dotfile"  # linked, as dotfile managers leave it
    dotfile.write_text(settings.read_text() if settings.exists() else "{}")
    settings.unlink(missing_ok=True)
    settings.symlink_to(dotfile)
    await rig.open(sandbox=True, env=issuer)
    result = await rig.turn("MSG-one")
    assert (result.failure, result.text) == (None, f"{HELLO} seen=MSG-one")
    assert NEW in path.read_text()


@pytest.mark.clis("gemini")
@pytest.mark.parametrize("desktop", [{}, {"DISPLAY": ":99", "BROWSER": "/bin/true"}])
async def test_a_google_login_that_has_ended_is_reported_and_not_waited_for(rig, issuer, desktop):
    path = rig.home / ".gemini/settings.json"
    path.write_text(path.read_text().replace("gemini-api-key", "oauth-personal"))
    await rig.open(sandbox=True, env=issuer | desktop | {"METADATA_SERVER_DETECTION": "none"})
    failure = (await rig.turn("MSG-one")).failure
    assert (failure.next, "Run `gemini`" in failure.reason) == (Next.LOG_IN, True)


@pytest.mark.clis("codex")
async def test_a_login_made_after_the_hub_asked_for_one_is_used(rig, issuer):
    path, login = log_in_to_codex(rig.home)
    await rig.open(env=issuer)
    assert (await rig.turn("MSG-one")).failure.next is Next.LOG_IN
    path.write_text(json.dumps(login))
    if not rig.conversation.alive:
        await rig.open(env=issuer)
    assert not (await rig.turn("MSG-two")).failure
