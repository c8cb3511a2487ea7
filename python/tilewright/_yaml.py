"""Native files as Python values, and back."""

import numbers
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

import yaml


class _Loader(yaml.CBaseLoader):
    """Types only the scalars that are written back the same, so a layer `no` or `010` stays so."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        for key, value in node.value:
            key.style = '"'
            if key.value in ("name", "layer", "memory", "array", "compute"):
                value.style = '"'  # A name is text, as the `123` of an ONNX node.
        return super().construct_mapping(node, deep)

    def construct_scalar(self, node: Any) -> Any:
        text = node.value
        if node.style:
            return text
        if re.fullmatch(r"0|-?[1-9][0-9]*", text):
            return int(text)
        number = re.fullmatch(r"-?[0-9]+\.[0-9]+(e[-+][0-9]+)?", text)
        if number and repr(float(text)) == text.replace(".0e", "e"):
            return float(text)
        return {"true": True, "false": False, "null": None, "~": None}.get(text, text)


# What PyYAML would leave open to another reading: a number of YAML 1.2 such as `1e3` or `09`, a
# curly quote that the engine takes off, and a line break.
_DOUBTFUL = re.compile(
    r"^[-+]?(\.[0-9]+|[0-9]+\.?[0-9]*)([eE][-+]?[0-9]+)?$|^0o[0-7]+$"
    r"|^[\u2018-\u201e]|[\n\u2028\u2029]"
)


class _Dumper(yaml.CSafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> Any:
        doubtful = tag.endswith(":str") and _DOUBTFUL.search(value)
        return super().represent_scalar(tag, value, '"' if doubtful else style)


def parse(text: bytes) -> Any:
    """Reads what the engine has written."""
    return yaml.load(text, _Loader)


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


def dump(value: Any) -> str:
    return yaml.dump(
        plain(value),
        Dumper=_Dumper,
        sort_keys=False,
        default_flow_style=None,
        allow_unicode=True,
        width=1 << 20,
    )
