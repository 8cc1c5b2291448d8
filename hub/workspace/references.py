"""A setting can name its value: `${secret:NAME}` in `secrets.json`, or the hub's variable `${env:NAME}`."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from pydantic import ConfigDict, RootModel

from hub.runtime.errors import ClawError
from hub.workspace.schema import Env, load

REFERENCE = re.compile(r"\$\{(?P<kind>secret|env):(?P<name>[^{}\s]+)\}")


class _Secrets(RootModel[Env]):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)


def stored_secrets(file: Path) -> Mapping[str, str]:
    return load(_Secrets, file).root


def filled(value: str, secrets_file: Path) -> str:
    """What a reference stands for. Any other text, and a reference to nothing, comes back as it is."""
    reference = REFERENCE.fullmatch(value)
    if not reference:
        return value
    source = os.environ if reference["kind"] == "env" else stored_secrets(secrets_file)
    return source.get(reference["name"], value)


def require_filled(values: Mapping[str, str], secrets_file: Path) -> None:
    """Raises ClawError if `filled` found nothing for one of these settings."""
    for setting, value in values.items():
        reference = REFERENCE.fullmatch(value)
        if not reference:
            continue
        name = reference["name"]
        if reference["kind"] == "env":
            raise ClawError(
                f"{setting} names the variable {name}, which is not set for the hub. Set it and restart the hub; "
                f"a service needs `clawmini service install --keep {name}`."
            )
        raise ClawError(f'{setting} names the secret "{name}", which {secrets_file} lacks. Give the value again.')
