"""The real client libraries against emulators that enforce rate limits, on a clock that skips every wait."""

import asyncio
import pkgutil
import selectors
import time
from collections import Counter
from contextlib import asynccontextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest

from adapters.core.config import AdapterConfig
from adapters.core.connection import Connection
from adapters.core.conversations import Conversations
from adapters.core.errors import TryAgain
from adapters.core.link import Link
from adapters.core.messages import DM, Outgoing
from adapters.core.outgoing.progress import Progress
from adapters.core.reactions import Reactions
from adapters.core.receipts import Receipts
from adapters.core.state import Store
from adapters.discord.config import DiscordConfig
from adapters.discord.platform import Discord
from adapters.markdown import Piece
from adapters.slack.config import SlackConfig
from adapters.slack.platform import Slack
from adapters.telegram.platform import Telegram
from hub.api import Health, Signal, Supervisor, cancel, parse
from tests.adapters.core.test_progress import VIEW
from tests.adapters.rig import OWNER
from tests.emulators.discord import FakeDiscord
from tests.emulators.slack import FakeSlack
from tests.emulators.telegram import FakeTelegram
from tests.emulators.telegram.users import GROUP

PLATFORMS = {
    FakeTelegram: (Telegram, AdapterConfig),
    FakeDiscord: (Discord, DiscordConfig),
    FakeSlack: (Slack, SlackConfig),
}
HELLO = Outgoing(Piece("hello", "hello"))


class SkippingSelector(selectors.DefaultSelector):
    """Moves the clock on instead of waiting, unless a request is under way."""

    now = 1000.0
    busy = 0

    def select(self, timeout=None):
        if self.busy or timeout is None:
            return super().select(timeout)
        if not (events := super().select(0)):
            self.now += timeout
        return events

    def standing_still(self, function):
        async def call(*args, **options):
            self.busy += 1
            try:
                return await function(*args, **options)
            finally:
                self.busy -= 1

        return call


@pytest.fixture
def run(monkeypatch):
    clock = SkippingSelector()
    monkeypatch.setattr(time, "monotonic", lambda: clock.now)
    monkeypatch.setattr(asyncio, "to_thread", clock.standing_still(asyncio.to_thread))
    for name in ("httpx.AsyncClient.send", "aiohttp.ClientSession._request"):
        monkeypatch.setattr(name, clock.standing_still(pkgutil.resolve_name(name)))
    with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(clock)) as runner:
        yield runner.run


@asynccontextmanager
async def connected(emulator, folder):
    platform_type, settings = PLATFORMS[emulator]
    async with emulator() as app:
        app.limits.enforced = True
        platform = platform_type(parse(settings, app.config(OWNER), folder))
        async with platform.connect():
            yield app, platform


@asynccontextmanager
async def streaming(name, platform, conversations, folder):
    """A turn in each conversation, whose text grows every second."""
    hub = SimpleNamespace(supervisor=Supervisor(), chats={})
    store = Store(folder / "state.json")
    store.state.conversations = {each: f"chat{number}" for number, each in enumerate(conversations)}
    connection = Connection(lambda: platform, Health(name))
    connection._platform = platform
    link = Link(hub, name, None, store, connection, Conversations(hub, name, store), Receipts(name), Reactions(None))
    progress = Progress(link, Health("delivery"))

    async def stream(conversation, chat_id):
        view = replace(VIEW, id=chat_id, reply_to=f"{name}:{conversation}")
        chat = SimpleNamespace(id=chat_id, changed=Signal(), turn=view)
        hub.supervisor.spawn(progress.watch(chat))
        while True:
            await asyncio.sleep(1)
            chat.turn = replace(view, text=f"line {time.monotonic():.0f}")
            chat.changed.fire()

    tasks = [asyncio.create_task(stream(*each)) for each in store.state.conversations.items()]
    yield
    await cancel(*tasks)
    await progress.close()
    await hub.supervisor.close()


@pytest.mark.parametrize(
    ("emulator", "prefix", "minutes"),
    [(FakeTelegram, f"{OWNER}/", 60), (FakeTelegram, f"{GROUP}/", 6), (FakeDiscord, "", 6)],
)
def test_long_streaming_turns_in_three_topics_draw_no_429(run, tmp_path, emulator, prefix, minutes):
    async def scenario():
        async with connected(emulator, tmp_path) as (app, platform):
            in_group = prefix != f"{OWNER}/"
            app.in_group(OWNER, "hello")
            topics = [f"{prefix}{app.open_thread(OWNER, title, in_group)}" for title in "abc"]
            async with streaming(app.name, platform, topics, tmp_path):
                await asyncio.sleep(minutes * 60 - 60)
                before = len(app.events)
                await asyncio.sleep(60)
            return app, app.events[before:]

    app, last_minute = run(scenario())
    assert not app.of_kind("rejected")
    edits = Counter(event.message_id for event in last_minute if event.kind == "edit")
    assert [3 <= count <= 5 for count in edits.values()] == [True] * 3
    assert 0 < sum(event.kind == "typing" for event in last_minute) <= 18


def test_a_long_wait_holds_for_the_whole_telegram_chat_and_no_other(run, tmp_path):
    async def scenario():
        async with connected(FakeTelegram, tmp_path) as (app, platform):
            app.in_group(OWNER, "hello")
            topics = [f"{OWNER}/{app.open_thread(OWNER, title)}" for title in "ab"]
            app.fail_next(retry_after=600)
            for call in (platform.send(DM, HELLO), platform.send(topics[0], HELLO), platform.react(DM, "1")):
                with pytest.raises(TryAgain) as refusal:
                    await call
                assert refusal.value.after == 600
            await platform.send(f"{GROUP}/0", HELLO)
            async with streaming(app.name, platform, topics, tmp_path):
                await asyncio.sleep(599)
                assert [(event.kind, event.user_id) for event in app.events] == [("rejected", 0), ("send", GROUP)]
                await asyncio.sleep(10)
            assert len(app.of_kind("send")) == 3

    run(scenario())


def test_the_telegram_emulator_refuses_a_flood(run, tmp_path):
    async def scenario():
        async with connected(FakeTelegram, tmp_path) as (_, platform):
            for _ in range(30):
                await platform.send(DM, HELLO)
            with pytest.raises(TryAgain, match="30 s"):
                await platform.typing(DM)

    run(scenario())


def test_discords_headers_pace_a_burst(run, tmp_path):
    async def scenario():
        async with connected(FakeDiscord, tmp_path) as (app, platform):
            began = time.monotonic()
            for _ in range(12):
                await platform.send(DM, HELLO)
            assert time.monotonic() - began >= 10
            assert not app.of_kind("rejected")

    run(scenario())


def test_streaming_turns_in_six_slack_threads_draw_no_429(run, tmp_path):
    async def scenario():
        async with connected(FakeSlack, tmp_path) as (app, platform):
            threads = [await platform.make_topic(DM, title) for title in "abcdef"]
            async with streaming(app.name, platform, threads, tmp_path):
                await asyncio.sleep(120)
            assert len({event.message_id for event in app.of_kind("edit")}) == 6
            assert not app.of_kind("rejected")
            with pytest.raises(TryAgain, match="rate limit"):
                for _ in range(11):
                    await platform.send(DM, HELLO)

    run(scenario())
