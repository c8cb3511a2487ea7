"""Chips, workloads and mappings in code: dicts with the keys of the native files.

The engine's one reader checks them when they are used, so they take every key that a file does.
"""

import collections.abc
import copy
import difflib
from collections.abc import Iterable, Iterator
from typing import Any, Self, TypeAlias, Unpack

from . import _yaml
from ._call import Call, LoadOptions, Path, Sources, save

Keys: TypeAlias = collections.abc.Mapping[str, Any]


def find(name: str, named: collections.abc.Mapping[str, Any], noun: str) -> Any:
    if name in named:
        return named[name]
    nearest = difflib.get_close_matches(str(name), named, n=5, cutoff=0)
    raise KeyError(f"there is no {noun} {name!r}; the nearest are {', '.join(nearest) or 'none'}")


class _Document(dict[str, Any]):
    def copy(self) -> Self:
        """A copy that shares nothing with this one."""
        return copy.deepcopy(self)

    def save(self, path: Path) -> None:
        """Writes a native file."""
        save(path, _yaml.dump(self._file()))

    def _file(self) -> Keys:
        return {"version": 1, **self}

    def __repr__(self) -> str:
        """The text whose lines an error counts."""
        return _yaml.dump(self).decode().rstrip()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))


class Chip(_Document):
    """`Chip(name="npu", levels=[{"memory": "dram"}, {"compute": "mac", "pj": 1}])`."""

    @classmethod
    def load(cls, source: Sources) -> Self:
        """A built-in chip, or one in any supported format, in native keys."""
        chip = cls(_yaml.parse(Call(arch=source).run("read_chip")["text"]))
        # The short forms, so that a level's `bandwidth` or `allow` replaces the one in force.
        rules = chip.get("constraints", {}).get("levels", {})
        for name, level in chip._levels().items():
            _shorten_ports(level)
            if isinstance(rules.get(name), dict):
                level.update(rules.pop(name))
        if not rules:
            chip.get("constraints", {}).pop("levels", None)
        return chip

    def level(self, name: str) -> dict[str, Any]:
        """The memory, array or compute unit of this name, to be read or changed in place."""
        level: dict[str, Any] = find(name, self._levels(), "level")
        return level

    def _levels(self) -> dict[str, Any]:
        return {
            str(level[kind]): level
            for level in _nested(self, ("levels", "units", "parts"))
            for kind in ("memory", "array", "compute")
            if kind in level
        }

    def with_level(self, name: str, /, **keys: Any) -> Self:
        """A copy in which that level has these keys. None removes a key."""
        chip = self.copy()
        level = chip.level(name)
        level.update(keys)
        for key, value in keys.items():
            if value is None:
                del level[key]
        return chip


class Layer(_Document):
    """`Layer("O[m,n] += W[m,k] * I[k,n]", {"m": 64, "n": 8, "k": 32})`. It is also a workload."""

    def __init__(self, einsum: str, sizes: Keys, **keys: Any) -> None:
        super().__init__(einsum=einsum, sizes=dict(sizes), **keys)

    def _file(self) -> Keys:
        return {"version": 1, "layers": [self]}


class Workload(_Document):
    """`Workload(name="mlp", layers=[up, down])`."""

    @classmethod
    def load(cls, source: Sources, **load: Unpack[LoadOptions]) -> Self:
        """A built-in network, or one in any supported format, with its sizes as numbers."""
        return cls(_yaml.parse(Call(source, load=load).run("read_workload")["text"]))

    def layer(self, name: str) -> dict[str, Any]:
        """The entry of this name, to be read or changed in place."""
        entries = _nested(self, ("layers", "subgraphs"))
        named = {str(entry["name"]): entry for entry in entries if "name" in entry}
        layer: dict[str, Any] = find(name, named, "layer")
        return layer


class Mapping(_Document):
    """`Mapping(layer="conv1", nest=[...])`, constraints such as `Mapping(even=True)`, or several
    of those in `Mapping(mappings=[...])`."""

    @classmethod
    def load(
        cls, source: Sources, workload: Sources, arch: Sources, **load: Unpack[LoadOptions]
    ) -> Self:
        """An entry for each layer, from files in any supported format."""
        return cls(_yaml.parse(Call(workload, arch, source, load=load).run("convert")["text"]))


def _shorten_ports(memory: dict[str, Any]) -> None:
    """Writes as `bandwidth` the ports that it stands for."""
    carried = {
        "read_write": ["fills", "reads", "updates", "drains"],
        "read": ["reads", "drains"],
        "write": ["fills", "updates"],
    }
    limits = {port["name"]: port.get("bandwidth") for port in memory.get("ports", [])}
    usual = [{"name": n, "bandwidth": limits[n], "carries": carried.get(n)} for n in limits]
    if [*limits] in (["read_write"], ["read", "write"]) and memory["ports"] == usual:
        del memory["ports"]
        memory["bandwidth"] = limits.get("read_write", limits)


def _nested(owner: Keys, lists: Iterable[str]) -> Iterator[Keys]:
    """The entries of these lists at any depth, each after those inside it."""
    for key in lists:
        for entry in owner.get(key, ()):
            yield from _nested(entry, lists)
            yield entry
