"""Options in TOML files. One file can serve every command: each takes the keys that it knows."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rsclass.base.source_names import convert_path
from rsclass.errors import InputError
from rsclass.io.inputs import local_input
from rsclass.jobs.commands import COMMANDS
from rsclass.labels.options import SceneEntry
from rsclass.options import Group, IsPath, Options, refuse_unknown

_ALWAYS_WRITTEN = {"kernel", "reducer", "repair", "classifier", "folds", "max_samples", "keep_zeros", "seed"}


def parse_with_config(options: type[Group], config: Any, given: Mapping[str, Any]) -> Group:
    """The options that are ``given``, and the others from a config file, if there is one."""
    stored = read_config(config, options) if config else {}
    spellings = {"scene", "scenes"} if given.keys() & {"scene", "scenes"} else set()  # of one input
    return options.parse({key: value for key, value in stored.items() if key not in spellings} | dict(given))


def read_config(path: str | os.PathLike[str], options: type[Options]) -> dict[str, Any]:
    """The values for ``options`` in a config file. Its paths are taken from the file's own folder."""
    file = local_input(path)
    try:
        stated = _normalised(tomllib.loads(file.read_text(encoding="utf-8-sig")))
        refuse_unknown(stated, {name for each in COMMANDS.values() for name in each.options.model_fields})
    except OSError as error:
        raise InputError(f"The config {path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"The config {path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text needs quotes, and a Windows path single quotes."
        ) from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

    if stated.keys() >= _ALWAYS_WRITTEN:  # a run.toml from before the vote repeats its map
        stated.setdefault("smooth", 0)

    def from_folder(name: str) -> str:
        folder = os.path.dirname(path)
        if name.startswith("..") and os.path.realpath(folder) != os.path.abspath(folder):
            folder = os.path.realpath(folder)  # behind a link, not every library takes ".." the same way
        return os.path.join(folder, os.path.expanduser(name))

    def located(source: Any) -> Any:
        if not isinstance(source, str):
            return source
        if re.search(r"[\x00-\x1f]", source):
            raise InputError(
                f"{path}: the backslashes in {source!r} were read as escapes. Use single quotes."
            )
        plain = from_folder(source)  # a file's own name may have a colon
        return plain if os.path.exists(plain) else convert_path(source, from_folder)

    return with_paths(
        {key: value for key, value in stated.items() if key in options.model_fields}, options, located
    )


def write_config(path: Path, values: Mapping[str, Any], comment: str) -> None:
    """Write options, and first ``comment``. TOML has no null, so what is unset is left out."""
    import tomli_w

    def plain(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {
                key: plain(item) for key, item in value.items() if item is not None and item not in ((), [])
            }
        return [plain(item) for item in value] if isinstance(value, list | tuple) else value

    heading = "".join(f"# {line}\n" for line in comment.splitlines())
    path.write_text(heading + "\n" + tomli_w.dumps(plain(values)), encoding="utf-8")


def with_paths(
    values: Mapping[str, Any], options: type[Options], convert: Callable[[Any], Any]
) -> dict[str, Any]:
    """``values``, with ``convert`` applied to every file that they name."""

    def each(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [each(item) for item in value]
        return value if value is None or isinstance(value, dict) else convert(value)

    def entry(value: Any) -> Any:
        return with_paths(value, SceneEntry, convert) if isinstance(value, dict) else each(value)

    result = dict(values)
    for key, value in values.items():
        if key == "scenes" and isinstance(value, list | tuple):
            result[key] = [entry(item) for item in value]
        elif key in options.model_fields and IsPath in options.model_fields[key].metadata:
            result[key] = each(value)
    return result


def _normalised(table: dict[str, Any]) -> dict[str, Any]:
    """Keys may be spelt as on the command line, with hyphens."""
    result = {key.replace("-", "_"): value for key, value in table.items()}
    if len(result) < len(table):
        raise InputError("An option is given twice, once with hyphens and once with underscores.")
    return result
