"""Native files as Python values, and back."""

import functools
import json
import numbers
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

import yaml

from . import _core

# What PyYAML would leave open to another reading: a number of YAML 1.2 such as `1e3` or `09`, a
# curly quote that the engine takes off, and a line break.
_DOUBTFUL = re.compile(
    r"^[-+]?(\.[0-9]+|[0-9]+\.?[0-9]*)([eE][-+]?[0-9]+)?$|^0o[0-7]+$"
    r"|^[\u2018-\u201e]|[\n\x85\u2028\u2029]"
)


class _Dumper(yaml.CSafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> Any:
        doubtful = tag.endswith(":str") and _DOUBTFUL.search(value)
        return super().represent_scalar(tag, value, '"' if doubtful else style)


def _real(text: str) -> float | str:
    return float(text) if repr(float(text)) == text.replace(".0e", "e") else text


def parse(text: bytes) -> Any:
    """Reads what the engine has written.

    It types only the scalars that are written back the same, so a layer `no` or `010` stays so.
    """
    return json.loads(_core.document_json(text), parse_float=_real, strict=False)


def plain(value: Any) -> Any:
    """A deep copy in built-in types alone, since sweeps tend to hold NumPy's numbers."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return int(float(value)) if float(value).is_integer() else float(value)
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return [plain(item) for item in value]
    raise TypeError(f"{value!r} is no number, text, list or dict")


@functools.lru_cache(maxsize=4096, typed=True)
def _spell(scalar: Any, in_flow: bool) -> str:
    item = [plain(scalar)]
    text = yaml.dump(item, Dumper=_Dumper, default_flow_style=in_flow, allow_unicode=True, width=-1)
    line = text.partition("\n")[0]
    return line[1:-1] if in_flow else line[2:]


def dump(document: Mapping[str, Any]) -> bytes:
    return _core.document_yaml(document, plain, _spell)
