import pytest

from hub.drivers.translation import title


@pytest.mark.parametrize(
    ("detail", "shown"),
    [
        ("/home/me/my app/src/a.py, /home/me/my app/.env", "src/a.py, .env"),
        ("cd /home/me/my app/ && make", "cd /home/me/my app/ && make"),
        ("/backup/home/me/my app/a.py", "/backup/home/me/my app/a.py"),
        ("/home/me/my apple/a.py", "/home/me/my apple/a.py"),
    ],
)
def test_a_title_gives_paths_from_the_agents_folder(detail, shown):
    assert title("Edit", detail, "/home/me/my app") == f"Edit: {shown}"
