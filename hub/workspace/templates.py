"""Finds an agent template, and copies its files."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hub.runtime.errors import Conflict, NotFound
from hub.workspace.files import storing
from hub.workspace.paths import Workspace, check_id

BUILT_IN = Path(__file__).parents[1] / "templates"


def template_names(workspace: Workspace) -> list[str]:
    return sorted({path.name for home in (workspace.templates, BUILT_IN) for path in home.glob("*") if path.is_dir()})


def find_template(workspace: Workspace, name: str) -> Path:
    for home in (workspace.templates, BUILT_IN):
        if (home / check_id("template", name)).is_dir():
            return home / name
    raise NotFound(f'There is no template "{name}". The templates are: {", ".join(template_names(workspace))}.')


@contextmanager
def furnished(directory: Path, template: Path | None) -> Iterator[None]:
    """Make a working directory with a template's files in it, and take them back if the block fails."""
    sources = [path for path in template.iterdir() if path.name != "settings.json"] if template else []
    if sources and directory.is_dir() and any(directory.iterdir()):
        raise Conflict(f"{directory} is not empty, and the template has files to put there. Choose an empty folder.")
    made = [folder for folder in (directory, *directory.parents) if not folder.exists()]
    try:
        with storing(directory):
            directory.mkdir(parents=True, exist_ok=True)
            for source in sources:
                copy = shutil.copytree if source.is_dir() else shutil.copy
                copy(source, directory / source.name)
        yield
    except BaseException:
        for path in made[-1:] or [directory / source.name for source in sources]:
            if path.is_dir():
                shutil.rmtree(path)
            elif path.exists():
                path.unlink()
        raise
