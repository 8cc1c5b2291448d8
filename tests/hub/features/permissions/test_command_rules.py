import random
import shutil
import subprocess

import pytest

from hub.engine.command_rules import is_covered, prefix_of

OFFERED = {
    "make -j2 test": "make",
    "./gradlew build": "./gradlew",
    "git commit -m 'a; b'": "git commit",
    "npm run test -- -u": "npm run test",
    "npm test": "npm test",
    "uv run pytest -q": "uv run pytest",
    "uv run python -m pytest": "uv run python -m pytest",
    "python3 -m pip install x": "python3 -m pip install",
}
NOT_OFFERED = [
    *("", "git", "git -c alias.x=y x", "A=1 make", "bash -c ls", "BASH x", "/usr/bin/env ls", "python x.py", "./*"),
    *("uv run bash -c ls", "uv run python -c 1", "uv run git -c a=b x", "yarn node x", "docker run ubuntu"),
    *(
        "git rebase main",
        "git config a b",
        "printf -v x y",
        "test -v x",
        "trap x EXIT",
        "'a`b' c",
        "l\u202es",
        "x" * 200,
    ),
]
PIECES = [
    *" \t\n\r;&|<>()`$\\'\"#{}!*=~",
    "$(",
    "${",
    "&&",
    "<(",
    "$'",
    "''",
    '""',
    "' ",
    " '",
    ' "',
    " mark",
    "mark",
    " a",
]


@pytest.mark.parametrize(("command", "prefix"), OFFERED.items())
def test_the_offered_rule_covers_its_command(command, prefix):
    assert prefix_of(command) == prefix
    assert is_covered(command, [prefix])


@pytest.mark.parametrize("command", NOT_OFFERED)
def test_no_rule_is_offered_where_the_rest_could_be_anything(command):
    assert prefix_of(command) == ""


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("git commitx", "git commit"),
        ("git", "git commit"),
        ("ls", ""),
        ("ls", "'"),
        ("git push --receive-pack=mark", "git push"),
        ("rg --pre mark x", "rg"),
        ("bash -c 'ls; mark'", "bash"),
        ("printf -v 'a[$(mark)]' x", "printf"),
    ],
)
def test_a_rule_does_not_cover(command, rule):
    assert not is_covered(command, [rule])


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_covered_command_runs_one_program_and_redirects_nothing(shell, tmp_path):
    """A real shell is the judge. With no PATH, any other command or a missing file is an error."""
    chance = random.Random(12)
    commands = {"tool " + "".join(chance.choices(PIECES, k=chance.randint(1, 7))) for _ in range(30_000)}
    covered = sorted(command for command in commands if is_covered(command, ["tool"]))
    script = 'tool() { echo ran; }; mark() { echo marked >&2; }; PATH=/nonexistent; for each; do eval "$each"; done'
    argv = [shutil.which(shell), "-c", script, shell, *covered]
    ran = subprocess.run(argv, cwd=tmp_path, env={}, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert sum(";" in command for command in covered) > 10
    assert ran.stderr == ""
    assert ran.stdout == "ran\n" * len(covered)
    assert not list(tmp_path.iterdir())
