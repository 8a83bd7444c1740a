"""Which leaves are drawn as one: the elements of an array, and in a large graph those alike."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ...engine import Value

_STEM = re.compile(r"^[^\d\[]*")  # w for w12 and for w[3]
_MOST_ARRAYS = 12
_MOST_STEMS = 4


def grouped(nodes: Iterable[Value], key: Callable[[Value], Any]) -> dict[Any, list[Value]]:
    groups = defaultdict(list)
    for node in nodes:
        groups[key(node)].append(node)
    return groups


def _array_of(leaf: Value) -> Any:
    return leaf.cell and leaf.cell.array


def by_array(leaves: Sequence[Value]) -> list[list[Value]]:
    return list(grouped(leaves, lambda leaf: _array_of(leaf) or leaf).values())


def stem(node: Value) -> str:
    return str(_STEM.findall(str(node.label))[0])


def by_use(leaves: Sequence[Value], uses: Sequence[Sequence[Value]]) -> list[list[Value]]:
    """Also join leaves that have like names and the same users. `uses` has each user's inputs."""
    arrays = grouped(leaves, _array_of)
    loose: Sequence[Value] = arrays.pop(None, [])
    if len(arrays) > _MOST_ARRAYS:
        arrays, loose = {}, leaves
    groups = list(arrays.values())
    users = dict.fromkeys(loose, 0)  # one bit for each user
    for index, taken in enumerate(uses):
        for leaf in filter(users.__contains__, taken):
            users[leaf] |= 1 << index
    alike = grouped(loose, users.get)
    # A regulariser takes the parameters of every layer. As one node they need one wire to it.
    for index in range(len(uses)):
        shared = [bits for bits in alike if bits >> index & 1 and bits != 1 << index]
        if sum(len(alike[bits]) > 2 for bits in shared) > 1:
            groups.append([leaf for bits in shared for leaf in alike.pop(bits)])
    for together in alike.values():
        stems = grouped(together, stem)
        for like in stems.values() if len(stems) <= _MOST_STEMS else [together]:
            groups += [like] if len(like) > 2 else ([leaf] for leaf in like)
    return groups
