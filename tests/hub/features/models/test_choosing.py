"""/model, the daily refresh and /usage in a real hub, against a loopback OpenRouter."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.adapters.rig import Bot
from tests.emulators.telegram import FakeTelegram
from tests.harness import until

CACHE = "state/models/providers/openrouter.json"
LONG = "acme/a-model-whose-name-is-far-too-long-for-the-data-of-a-telegram-button:free"


class OpenRouter(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        models = [{"id": name, "pricing": {"prompt": p, "completion": p}} for name, p in self.server.prices.items()]
        data = {"/models": models, "/key": {"usage": 1}, "/credits": {"total_credits": 20, "total_usage": 7.5}}
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(json.dumps({"data": data[self.path]}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def router(hub):
    with ThreadingHTTPServer(("127.0.0.1", 0), OpenRouter) as server:
        server.asked, server.status = [], 200
        server.prices = {f"maker{n:02}/model{m}": "0.000002" for n in range(15) for m in range(2)} | {LONG: "0"}
        server.settings = {"baseUrl": f"http://127.0.0.1:{server.server_port}", "apiKey": "dummy-key"}
        hub.configure(models={"providers": {"openrouter": server.settings}}, startupReport="off")
        hub.agent('printf "model=%s" "$MODEL"')
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def start(hub):
    hub.start()
    until(lambda: hub.read(CACHE))


def labels(reply):
    return [button["label"] for button in reply["buttons"]]


def press(hub, reply, label):
    return hub.send(reply["buttons"][labels(reply).index(label)]["command"])


def age_the_cache(hub):
    hub.configure(CACHE, at=hub.read(CACHE)["at"] - 25 * 3600)


def test_buttons_lead_from_provider_to_maker_to_model_with_no_request(hub, router):
    providers = {"openrouter": router.settings | {"prefix": "openrouter/"}, "second": router.settings}
    hub.configure(models={"providers": providers})
    hub.start()
    until(lambda: hub.read("state/models/providers/second.json"))

    top = hub.send("/model")
    assert labels(top) == ["openrouter ›", "second ›"]
    makers = press(hub, top, "openrouter ›")
    assert "page 1 of 2" in makers["content"]
    assert press(hub, makers, "Back")["buttons"] == top["buttons"]
    more = press(hub, makers, "Next ›")
    assert labels(more) == ["maker11 ›", "maker12 ›", "maker13 ›", "maker14 ›", "‹ Previous", "Back"]
    models = press(hub, more, "maker14 ›")
    assert labels(models) == ["model0 · $2 / $2", "model1 · $2 / $2", "Back"]
    press(hub, models, "model1 · $2 / $2")

    assert hub.send("hi")["content"] == "model=openrouter/maker14/model1"
    assert labels(press(hub, more, "maker14 ›"))[1] == "✓ model1 · $2 / $2"
    assert hub.send("/model page 9 gone/away")["buttons"] == top["buttons"]
    assert router.asked == ["/models"] * 2


async def test_a_long_name_works_as_a_button_on_the_phone(hub, router):
    async with FakeTelegram() as app:
        bot = Bot(hub, app)
        await bot.start()
        until(lambda: hub.read(CACHE))
        bot.press(await bot.ask("/model", "page 1 of 2"), "acme ›")
        models = await bot.heard("openrouter › acme")
        bot.press(models, next(iter(models.buttons)))

        await bot.heard(f"uses {LONG} in this chat")


def test_the_choice_holds_for_one_agent_in_one_chat_until_it_is_reset(hub):
    hub.agent('printf "model=%s" "$MODEL"', model="usual")
    hub.agent('printf "model=%s" "$MODEL"', "other", model="its-own")
    hub.write("chats/default/settings.json", {"mine": [1]})
    hub.start().send("/model opus[1m]")
    hub.stop()
    hub.start()

    assert hub.send("hi")["content"] == "model=opus[1m]"
    assert hub.send("hi", chat="elsewhere")["content"] == "model=usual"
    assert hub.send("hi", agent="other")["content"] == "model=its-own"
    press(hub, hub.send("/model", agent="default"), "Use the agent's own")
    assert hub.send("hi")["content"] == "model=usual"
    assert hub.read("chats/default/settings.json")["mine"] == [1]


def test_an_unlisted_name_is_taken_with_suggestions_and_what_is_no_name_is_refused(hub, router):
    start(hub)

    assert labels(hub.send("/model MAKER03")) == ["maker03/model0", "maker03/model1"]
    for text in ("--dangerously-skip-permissions", "two words", "$(reboot)", "x" * 201):
        assert "not a model's name" in hub.send(f"/model {text}")["error"]
    assert hub.send("hi")["content"] == "model=MAKER03"


@pytest.mark.parametrize("asked", [True, False])
def test_a_day_old_list_is_refreshed_and_changes_are_reported_if_asked_for(hub, router, asked):
    hub.configure(models=hub.read("settings.json")["models"] | {"reportChanges": asked})
    start(hub)
    hub.stop()
    router.prices |= {"new/one": "0.000001", "maker00/model0": "0.000003"}
    age_the_cache(hub)
    hub.start()
    until(lambda: "new/one" in hub.read(CACHE)["models"])

    if asked:
        report = hub.wait_for(source="models")["content"]
        assert "`new/one`: $1 / $1" in report and "`maker00/model0`: $2 / $2 → $3 / $3" in report
    hub.send("hi")
    assert len(hub.records(source="models")) == asked


def test_in_an_outage_the_old_list_serves_and_status_says_so(hub, router):
    start(hub)
    hub.stop()
    age_the_cache(hub)
    router.status = 503
    hub.start()

    until(lambda: "answered 503" in str(hub.call("status")["connections"]))
    assert "maker00 ›" in labels(hub.send("/model"))
    assert router.asked == ["/models"] * 2
    assert "FAULT models at openrouter: 127.0.0.1 answered 503" in hub.cli("doctor", code=1).stdout


def test_the_startup_report_and_usage_share_one_look_at_the_credit(hub, router):
    hub.configure(startupReport="always")
    hub.start()

    until(lambda: "OpenRouter credit: $12.50 left in the account." in str(hub.records()))
    assert "$12.50 left" in hub.send("/usage")["content"]
    assert router.asked.count("/credits") == 1
