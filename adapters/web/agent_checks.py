"""What the owner is told about a change to an agent: a folder that can't be used, and settings with no effect."""

import os
from pathlib import Path

from adapters.web.incoming import invalid
from hub.api import Json, Workspace, describe_agent, resolve, traits_of

_LONGEST_NAME = 255  # bytes
_OF_THE_CLI = {"model": "model", "prompt": "prompt", "maxTurns": "max_turns"}


def require_usable_folder(workspace: Workspace, directory: object) -> None:
    """It need not exist yet."""
    if not (isinstance(directory, str) and directory):
        return
    try:
        path = workspace.root / Path(directory).expanduser()
        if any(len(os.fsencode(part)) > _LONGEST_NAME for part in path.parts):
            raise invalid("directory", f"a folder's name may be {_LONGEST_NAME} bytes long at most")
        if "\0" in directory:
            raise invalid("directory", "a path can't hold a null character")
        nearest = next(each for each in (path, *path.parents) if each.exists())
    except RuntimeError:
        raise invalid("directory", "after ~ comes a user's name; write ~/ for your own home") from None
    except (OSError, ValueError) as error:
        raise invalid("directory", str(error)) from None
    if not nearest.is_dir():
        raise invalid("directory", f"{nearest} is a file, not a folder")
    if nearest != path and not os.access(nearest, os.W_OK):
        raise invalid("directory", f"no folder can be made in {nearest}")


def without_effect(workspace: Workspace, agent_id: str, changes: Json) -> list[str]:
    """A remark for each of these saved changes that does not do what it seems to."""
    agent = resolve(workspace, agent_id)
    driver = agent.settings.driver
    remarks = []
    kept = _still_set(changes, describe_agent(workspace, agent_id))
    if kept:
        remarks.append(f"Still set in .clawmini/agents/{agent_id}.md, so remove it there: {', '.join(kept)}.")
    if driver != "shell" and any((changes.get("commands") or {}).values()):
        remarks.append(f'Its shell commands are saved but not used, since its "driver" is {driver}.')
    honoured = traits_of(agent).honours
    ignored = [key for key, trait in _OF_THE_CLI.items() if changes.get(key) and trait not in honoured]
    if ignored:
        remarks.append(f"Saved, but ignored by the {driver} driver: {', '.join(ignored)}.")
    return remarks


def from_next_session(workspace: Workspace, agent_id: str, changes: Json) -> list[str]:
    settings = resolve(workspace, agent_id).settings
    if "prompt" in changes and settings.driver == "shell" and settings.commands.append:
        return ["A shell agent gets its instructions when a session starts. Send /new in its chats to use these."]
    return []


def _still_set(changes: Json, described: Json) -> list[str]:
    """What was to be removed and is still there, which only an agent's Markdown file can cause."""
    own = described | {"env": dict.fromkeys(described["envKeys"])}
    kept = []
    for key, value in changes.items():
        if isinstance(value, dict):
            kept += [f"{key}.{name}" for name, each in value.items() if each is None and name in own.get(key, {})]
        elif value is None and own.get(key) not in (None, [], {}):
            kept.append(key)
    return kept
