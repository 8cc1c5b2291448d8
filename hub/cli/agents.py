"""`clawmini agents`."""

import json
from argparse import ArgumentParser, Namespace

from hub.control.terminal import say, variable
from hub.workspace.agent_edits import delete_agent, describe_agents, update_agent
from hub.workspace.agents import agent_ids
from hub.workspace.files import Json
from hub.workspace.paths import find


def agents(parser: ArgumentParser) -> None:
    """List, add, change and delete agents."""
    actions = parser.add_subparsers(required=True)
    listing = actions.add_parser("list", help="list the agents")
    listing.add_argument("--json", action="store_true")
    listing.set_defaults(run=_list)
    for name, run in (("add", _add), ("update", _update), ("delete", _delete)):
        action = actions.add_parser(name, help=run.__doc__)
        action.add_argument("id")
        action.set_defaults(run=run)
        if run is not _delete:
            action.add_argument("-d", "--directory", help="where it works: absolute, or relative to the workspace")
            action.add_argument("-e", "--env", type=variable, nargs="+", action="extend", default=[], metavar="K=V")
        if run is _add:
            action.add_argument("-t", "--template", help="such as claude, codex, gemini, opencode, pi or aider")


def _given(args: Namespace) -> Json:
    return {key: value for key, value in (("directory", args.directory), ("env", dict(args.env))) if value}


def _list(args: Namespace) -> None:
    workspace = find(args.workspace)
    described = describe_agents(workspace, agent_ids(workspace))
    if args.json:
        print(json.dumps(described))
        return
    width = max(len(agent["id"]) for agent in described)
    for agent in described:
        about = agent.get("error") or "{cli:<12} {access:<12} {directory}".format_map(agent["effective"])
        print(f"{agent['id']:<{width}}  {about}")


def _add(args: Namespace) -> None:
    """make an agent and its working directory"""
    import asyncio

    from hub.api.new_agents import create_agent
    from hub.setup.probes import sandbox_trouble

    remarks = create_agent(find(args.workspace), args.id, _given(args), args.template, asyncio.run(sandbox_trouble()))
    say("\n".join([f'Added the agent "{args.id}".', *remarks]))


def _update(args: Namespace) -> None:
    """change an agent's directory or variables"""
    update_agent(find(args.workspace), args.id, _given(args))
    say(f'Updated the agent "{args.id}".')


def _delete(args: Namespace) -> None:
    """delete an agent, but not its working directory"""
    delete_agent(find(args.workspace), args.id)
    say(f'Deleted the agent "{args.id}". Its working directory is kept.')
