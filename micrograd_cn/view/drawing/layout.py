"""Give each part a column, and ask Graphviz's `dot` for its place across that column.

"Along" is the direction of the forward pass, and "across" is at right angles to it.
"""

from collections.abc import Iterator, Mapping, Sequence

from ...modes import Scope
from . import backend
from .circuit import Part

SPACING = 22.0  # between neighbours in a column
BOX_MARGIN = 8.0
_MOST_STOPS = 4000

# A part in its own column, or its wire on the way through a later one.
Stop = tuple[Part, int]


def columns_of(parts: Sequence[Part]) -> dict[Part, int]:
    """Each part goes just before its first user. Inputs near the start line up there."""
    behind = dict.fromkeys(parts, 0)
    for part in reversed(parts):
        for wire in part.wires:
            behind[wire.source] = max(behind[wire.source], behind[part] + 1)
    last = max(behind.values())
    column = {part: last - steps for part, steps in behind.items()}
    return {part: 0 if part.is_leaf and at <= 2 else at for part, at in column.items()}


def _shared(a: tuple[Scope, ...], b: tuple[Scope, ...]) -> tuple[Scope, ...]:
    return tuple(x for x, y in zip(a, b, strict=False) if x is y)


def across_of(
    parts: Sequence[Part], column: Mapping[Part, int], breadth: Mapping[Part, float], title: float
) -> dict[Stop, float]:
    """Where each stop lies across its column. `title` is the room that a box's title takes."""
    boxes: dict[Stop, tuple[Scope, ...]] = {}
    feeds: dict[Stop, dict[Stop, None]] = {}
    for part in reversed(parts):
        boxes[part, column[part]] = part.boxes
    for part in reversed(parts):
        for wire in part.wires:
            user, source = (part, column[part]), wire.source
            for at in range(column[part] - 1, column[source] - 1, -1):
                feeds.setdefault(user, {})[source, at] = None
                user = (source, at)
                if user in boxes:
                    break
                boxes[user] = _shared(source.boxes, part.boxes)
        if len(boxes) > _MOST_STOPS:
            raise ValueError(
                f"the wires of this graph cross more than {_MOST_STOPS:,} columns in all, which is "
                "too many to draw unfolded: leave out fold=False, or draw a part of it"
            )
    # dot starts from the order in which it is told things: outputs first, as they were written.
    outputs = set(boxes).difference(*feeds.values())
    order = [(part, column[part]) for part in parts if (part, column[part]) in outputs]
    name = {stop: f"n{index}" for index, stop in enumerate(order)}
    for stop in order:
        for source in feeds.get(stop, ()):
            if source not in name:
                name[source] = f"n{len(name)}"
                order.append(source)

    def lines() -> Iterator[str]:
        yield f"digraph {{ ordering=out newrank=true splines=none nodesep={SPACING / 72:.3f}"
        yield 'mclimit=0.5 nslimit=20 node [shape=box fixedsize=true label="" height=0.1]'
        for stop in order:
            part, at = stop
            width = breadth[part] if at == column[part] else 1
            yield f"{name[stop]} [width={width / 72:.3f}]"
        for stop in order:
            opening = (
                f"subgraph cluster{id(box)} {{ margin={BOX_MARGIN + title:.0f} "
                for box in boxes[stop]
            )
            yield "".join(opening) + name[stop] + "}" * len(boxes[stop])
        for stop in order:
            sources = feeds.get(stop, {})
            for source in sources:  # a wire that meets no other is kept straight
                yield f"{name[stop]} -> {name[source]} [weight={8 if len(sources) == 1 else 1}]"
        yield "}"

    placed = backend.lay_out("\n".join(lines()))
    return {stop: placed[name[stop]] for stop in order}
