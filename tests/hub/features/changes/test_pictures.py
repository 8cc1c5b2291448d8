import pytest


@pytest.fixture
def answer(project):
    """The result of a turn in which the agent says this."""

    def of(text, **settings):
        project.hub.agent('printf %s "$CLAW_CLI_MESSAGE"', **settings)
        return project.hub.send(text)

    return of


def names(result):
    return [file["name"] for file in result.get("files", [])]


def test_the_pictures_of_an_answer_are_sent_once_each(project, answer):
    project.owner("mkdir out; echo picture > chart.png; touch 'out/a b.JPG' c.gif")
    result = answer(
        f"![Sales](chart.png) ![](./chart.png) ![x](out/a%20b.JPG) ![y]({(project.root / 'c.gif').as_uri()})"
    )
    assert names(result) == ["chart.png", "a_b.JPG", "c.gif"]
    assert (project.hub.workspace.chat("default") / result["files"][0]["path"]).read_text() == "picture\n"
    assert "footer" not in result


def test_examples_links_and_the_web_are_left_alone(project, answer):
    project.owner("touch a.png")
    result = answer("`![x](a.png)` [x](a.png) ![x](https://example.org/a.png)\n\n```\n![x](a.png)\n```")
    assert names(result) == []
    assert "footer" not in result


def test_what_may_not_be_sent_is_named(project, answer):
    project.owner("mkdir .private; touch ../out.png .private/a.png keys; mkfifo pipe.png")
    project.owner("ln -s ../out.png link.png; ln -s keys keys.png")
    refused = ["../out.png", ".private/a.png", "keys", "keys.png", "link.png", "missing.png", "pipe.png"]
    result = answer(" ".join(f"![x]({name})" for name in refused))
    assert names(result) == []
    assert result["footer"] == "Not sent: " + ", ".join(f"`{name}`" for name in refused)


def test_at_most_ten_are_sent(project, answer):
    project.owner("for n in $(seq 11); do touch $n.png; done")
    result = answer(" ".join(f"![x]({number}.png)" for number in range(1, 12)))
    assert len(names(result)) == 10
    assert result["footer"] == "Not sent: `11.png`"
