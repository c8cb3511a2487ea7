"""What the engine hands back. It writes a text only when that is read."""

import functools
import json
import marshal
from typing import Any

from . import _core

Row = dict[str, Any]


class Output:
    """A call's texts by their kind, as `src/python/commands.h` lists them."""

    def __init__(self) -> None:
        self.texts: dict[str, _core.Text | bytes] = {}

    def __contains__(self, kind: str) -> bool:
        return kind in self.texts

    def __getitem__(self, kind: str) -> bytes:
        text = self.texts[kind]
        return text if isinstance(text, bytes) else text.write()

    def __getstate__(self) -> dict[str, Any]:
        return {"texts": {kind: self[kind] for kind in self.texts}}


def copy_of(data: Row) -> Row:
    """A deep copy of decoded JSON, many times as fast as `copy.deepcopy`."""
    copy: Row = marshal.loads(marshal.dumps(data))
    return copy


def decode_key(document: str, key: str) -> Row:
    """An object with only this key, if the engine's JSON has it. Its own keys start their lines."""
    label = f'\n  "{key}": '
    at = document.find(label)
    return {} if at < 0 else {key: json.JSONDecoder().raw_decode(document, at + len(label))[0]}


class SharedLayers:
    """The JSON of mapped layers, decoded once for equal ones."""

    def __init__(self, output: Output) -> None:
        self._distinct: list[Row] = json.loads(output["distinct"])
        self._own: dict[str, list[Any]] = json.loads(output["layers"])

    @functools.cached_property
    def views(self) -> list[Row]:
        """Each layer's object, only for reading: equal layers share what is nested in it."""
        views = []
        for name, number in zip(self._own["name"], self._own["distinct"], strict=True):
            shared = self._distinct[number]
            views.append(shared | {"name": name, "mapping": shared["mapping"] | {"layer": name}})
        for view, explanation in zip(views, self._own.get("explanation", ()), strict=False):
            view["explanation"] = explanation
        return views

    def compared(self) -> str:
        """The list as JSON, with only the keys that `compare` reads."""
        keys = ("energy_pj", "cycles", "bottleneck", "mapping")
        rests = [json.dumps({key: layer[key] for key in keys})[1:] for layer in self._distinct]
        own = zip(self._own["name"], self._own["distinct"], strict=True)
        return "[" + ",".join(f'{{"name":{json.dumps(name)},{rests[n]}' for name, n in own) + "]"
