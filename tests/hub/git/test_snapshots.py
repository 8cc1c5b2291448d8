"""Whatever happens in a folder, the next snapshot holds exactly what is there."""

import contextlib
import os
import random
import shutil
import subprocess

import pytest

from hub.git import snapshots
from hub.git.checkout import Checkout
from hub.git.diffs import Comparison, Hunk
from hub.git.restoring import restore
from hub.git.running import separated
from hub.git.store import Store
from hub.processes.launcher import Launcher
from tests import needs

pytestmark = needs.git


@pytest.fixture(params=["watched", "scanned"])
def taker(request, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    if request.param == "scanned":
        monkeypatch.setattr(snapshots, "can_watch", lambda _: False)
    folder = tmp_path / "folder"
    folder.mkdir()
    launcher = Launcher(tmp_path / "children")
    store = Store(launcher, folder, tmp_path / "store")
    with contextlib.closing(snapshots.Snapshots(store, Checkout(launcher, folder))) as made:
        yield made, store


def on_disk(folder):
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (os.path.join(parent, name) for name in folders + files):
            if os.path.islink(path):
                found[os.path.relpath(path, folder)] = os.readlink(path)
            elif os.path.isfile(path):
                with open(path) as file:
                    found[os.path.relpath(path, folder)] = file.read()
    return found


async def saved(store, tree, target):
    target.mkdir()
    paths = dict.fromkeys(separated(await store.git("ls-tree", "-r", "-z", "--name-only", tree)), True)
    store.folder, folder = target, store.folder
    assert not await restore(store, tree, paths, {}, target.parent)
    store.folder = folder
    return on_disk(target)


def disturb(folder, chance):
    path, other = (folder.joinpath(*chance.choices(["a", "b *", "é"], k=chance.randint(1, 3))) for _ in range(2))
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        match chance.randrange(9):
            case 0:
                shutil.rmtree(path)
            case 1:
                path.unlink()
            case 2:
                path.rename(other)
            case 3:
                path.symlink_to("/dev/null/nowhere")
            case 4:
                path.mkdir()
                subprocess.run(["git", "init", "-q", path], check=True)
            case _:
                path.write_text(str(chance.randrange(10)))


@pytest.mark.parametrize("seed", range(3))
async def test_a_snapshot_matches_the_folder(taker, tmp_path, seed):
    made, store = taker
    chance = random.Random(seed)
    for number in range(25):
        for _ in range(chance.randint(1, 4)):
            disturb(store.folder, chance)
        snapshot = await made.take()
        assert await saved(store, snapshot.tree, tmp_path / str(number)) == on_disk(store.folder)


async def test_a_file_in_a_nested_repository_that_was_empty(taker, tmp_path):
    made, store = taker
    subprocess.run(["git", "init", "-q", store.folder / "inner"], check=True)
    (store.folder / "inner/deep").mkdir()
    await made.take()
    (store.folder / "inner/deep/file").write_text("x")
    assert await saved(store, (await made.take()).tree, tmp_path / "copy") == {"inner/deep/file": "x"}


async def test_a_tracked_file_is_saved_although_it_is_ignored(taker, tmp_path):
    made, store = taker
    setup = "git init -q; mkdir dist; echo dist > .gitignore; touch dist/kept dist/built; git add -f dist/kept"
    subprocess.run(setup, shell=True, check=True, cwd=store.folder)
    before = await made.take(tidy=True)
    (store.folder / "dist/kept").write_text("new\n")
    (store.folder / "dist/built").write_text("new\n")
    after = await made.take()
    files, _ = await Comparison(store, before.tree, after.tree).files(without=before.omitted | after.omitted)
    assert [file.path for file in files] == ["dist/kept"]


async def test_hunks_belong_to_their_files_whatever_the_names_and_contents(taker):
    made, store = taker
    (store.folder / "a link").write_text("-- x\n")
    before = await made.take()
    (store.folder / "a link").unlink()
    (store.folder / "a link").symlink_to("there")
    (store.folder / "binary").write_bytes(b"\0")
    (store.folder / 'odd\t"\udcff').write_text("diff --git a/x b/x\n\n++ y\f\rz")
    diff = await Comparison(store, before.tree, (await made.take()).tree).diff()
    assert {file.path: file.hunks for file in diff.files} == {
        "a link": (Hunk(1, 0, "", ("--- x",)), Hunk(0, 1, "", ("+there",))),
        "binary": (),
        'odd\t"\udcff': (Hunk(0, 1, "", ("+diff --git a/x b/x", "+", "+++ y\f\rz")),),
    }
