"""The base of every settings model. A feature reads a shared file through a model of only its own keys."""

import difflib
import functools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from hub.runtime.errors import Invalid
from hub.workspace.files import Json, read_bytes
from hub.workspace.parsing import parse_json
from hub.workspace.paths import ID_RULE, is_id

M = TypeVar("M", bound=BaseModel)


def refuse_near_misses(keys: Iterable[str], known: Iterable[str]) -> None:
    """A misspelt key would otherwise be kept as unknown, and its setting silently left at the default."""
    known = set(known)
    for key in set(keys) - known:
        plain = {_plain(name): name for name in known}
        if match := difflib.get_close_matches(_plain(key), plain, n=1, cutoff=0.85):
            raise ValueError(f'unknown key "{key}"; did you mean "{plain[match[0]]}"?')


def _plain(key: str) -> str:
    return re.sub(r"[\W_]", "", str(key)).lower()


class Model(BaseModel):
    """Keys are camelCase in files, and unknown ones are kept. Build one with `parse`. Instances are shared."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        extra="allow",
        coerce_numbers_to_str=True,
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        refuse_near_misses(data, _keys_of(cls))
        return {key: value for key, value in data.items() if value is not None}  # null means "not set"

    def to_json(self) -> Json:
        """The keys that were given, as a file would hold them."""
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude_none=True)


@functools.cache
def _keys_of(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def parse(model: type[M], data: object, source: object = "") -> M:
    try:
        return model.model_validate(data, context=source)
    except ValidationError as error:
        # Only paths and complaints: pydantic's own text quotes the input, which may be a secret.
        fields = {".".join(map(str, e["loc"])): e["msg"].removeprefix("Value error, ") for e in error.errors()}
        complaints = "; ".join(f"{path}: {text}" if path else text for path, text in fields.items())
        raise Invalid(f"{source}: {complaints}" if source else complaints, fields) from None


def load(model: type[M], path: Path) -> M:
    """A settings file as it is now; the model's defaults if there is no file."""
    data = read_bytes(path)
    last = _last(model, path)
    found = last.get(data)
    if found is None:
        found = parse(model, {} if data is None else parse_json(data, path), path)
        last.clear()
        last[data] = found
    return cast(M, found)


@functools.lru_cache(maxsize=256)
def _last(model: type[BaseModel], path: Path) -> dict[bytes | None, BaseModel]:
    """Holds one version of each file: a large one that changes often would otherwise fill the memory."""
    return {}


def _id(value: str) -> str:
    if not is_id(value):
        raise ValueError(ID_RULE)
    return value


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f'"{name}" is not a time zone; use a name such as Europe/Berlin') from None
    return name


def _variables(env: dict[str, str]) -> dict[str, str]:
    for name, value in env.items():
        if not name or "=" in name or "\0" in name + value:
            raise ValueError(f"{name!r} can't be set as an environment variable")
    return env


Id = Annotated[str, AfterValidator(_id)]
Zone = Annotated[str, AfterValidator(_zone)]
Env = Annotated[dict[str, str], AfterValidator(_variables)]
