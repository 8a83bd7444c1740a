"""Put dressed parts and wires in their places, as a scene.

Each part is a body followed by a stretch of wire, with its value on one side of that wire and its
gradient on the other. A picture that is too long continues in further rows.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...modes import Scope
from . import wiring
from .circuit import Part, Wire
from .layout import BOX_MARGIN, across_of, columns_of
from .scene import ARROW, LINE, Curve, Point, Scene, Shape, straight, text

DIRECTIONS = ("LR", "TB", "RL", "BT")
_TRACK = 9.0  # between the wires that lead from one row to the next
_MOST_TRACKS = 3


@dataclass
class PartLook:
    body: Shape
    above: list[Shape]  # the nearest to the wire comes first
    below: list[Shape]
    outgoing: Shape | None = None  # the wire of an output, which leads nowhere


@dataclass
class WireLook:
    curve: Curve
    labels: list[Shape] = field(default_factory=list)
    cross: Shape | None = None  # sits on a wire that is cut off


class Diagram:
    """The geometry of a circuit. `scene(rows)` paints it in about that many rows."""

    def __init__(
        self,
        parts: Mapping[Part, PartLook],
        wires: Mapping[Wire, WireLook],
        titles: Mapping[Scope, str],
        direction: str,
    ) -> None:
        self.parts, self.wires, self.titles, self.direction = parts, wires, titles, direction
        self.upright = direction in ("TB", "BT")
        self.column = columns_of(list(parts))
        self.count = max(self.column.values()) + 1
        self.breadth = {part: self._breadth(part) for part in parts}
        self.across = across_of(list(parts), self.column, self.breadth, 0 if self.upright else LINE)
        self.inside: dict[Scope, list[Part]] = defaultdict(list)
        for part in parts:
            for box in part.boxes:
                self.inside[box].append(part)
        self._measure_columns()

    def _size(self, shape: Shape) -> Point:
        return (shape.height, shape.width) if self.upright else (shape.width, shape.height)

    def _side(self, shapes: Sequence[Shape]) -> float:
        return sum(self._size(shape)[1] + (6 if self.upright else 0) for shape in shapes) + 2

    def _label_size(self, part: Part) -> Point:
        """The room that the labels of any one wire into the part need."""
        rows = [self.wires[wire].labels for wire in part.wires]
        width = max((sum(label.width + 5 for label in row) for row in rows), default=0.0)
        if not width:
            return (0.0, 0.0)
        return (LINE + 2, width + 8) if self.upright else (width, LINE + 5)

    def _breadth(self, part: Part) -> float:
        look, lane = self.parts[part], self._label_size(part)[1]
        sides = 2 * max(self._side(look.above), self._side(look.below))
        return max(self._size(look.body)[1], sides, lane * (len(part.wires) + 0.5))

    def _place(self, part: Part) -> float:
        return self.across[part, self.column[part]]

    def _shifts(self, part: Part) -> dict[Wire, float]:
        """How far across from the part each of its wires is, in the column before. Sorted."""
        before, place = self.column[part] - 1, self._place(part)
        shifts = {wire: self.across[wire.source, before] - place for wire in part.wires}
        return dict(sorted(shifts.items(), key=lambda item: item[1]))

    def _lanes(self, part: Part) -> dict[Wire, float]:
        """Like `_shifts`, for the straight stretches that carry labels."""
        shifts, lane = self._shifts(part), self._label_size(part)[1]
        if not lane:
            return shifts
        return {wire: lane * (i - (len(shifts) - 1) / 2) for i, wire in enumerate(shifts)}

    def _entry(self, part: Part) -> float:
        """The room that wires need to turn into the gate."""
        widest = max(map(abs, self._lanes(part).values()), default=0.0)
        crossed = any(self.wires[wire].cross for wire in part.wires)
        if self.parts[part].body.form != "ellipse":
            return ARROW + max(wiring.bend_length(widest) * 1.2, 2.0, 12.0 * crossed)
        return ARROW + max(wiring.bend_length(widest) - 4, 12.0 * crossed)

    def _measure_columns(self) -> None:
        """Along the flow, each column is a gap for wires, then bodies, then their numbers."""
        self.gap, self.body, self.numbers = ([0.0] * self.count for _ in range(3))
        for part, look in self.parts.items():
            at = self.column[part]
            shifts, lanes = self._shifts(part), self._lanes(part)
            turn = max((wiring.bend_length(shifts[w] - lanes[w]) for w in lanes), default=0.0)
            gap = turn + self._label_size(part)[0] + self._entry(part) if part.wires else 0.0
            length = max(self._size(shape)[0] for shape in (*look.above, *look.below))
            self.gap[at] = max(self.gap[at], gap)
            self.body[at] = max(self.body[at], self._size(look.body)[0])
            self.numbers[at] = max(self.numbers[at], length + (10 if self.upright else 8))
        for (part, at), place in self.across.items():
            if at > self.column[part]:
                turn = wiring.bend_length(place - self.across[part, at - 1])
                self.gap[at] = max(self.gap[at], turn * 1.2)
        self.span = {
            box: (min(self.column[p] for p in parts), max(self.column[p] for p in parts))
            for box, parts in self.inside.items()
        }
        opening, closing = [0.0] * (self.count + 1), [0.0] * (self.count + 1)
        for box, (first, last) in self.span.items():
            opening[first] = max(opening[first], self._padding(box) + self._title_room(box))
            closing[last + 1] = max(closing[last + 1], self._padding(box))
        self.start, along = [], 0.0
        for at in range(self.count):
            self.gap[at] += opening[at] + closing[at]
            self.start.append(along + self.gap[at])
            along = self._end(at)

    def _end(self, at: int) -> float:
        return self.start[at] + self.body[at] + self.numbers[at]

    def _depth(self, box: Scope) -> int:
        """1 for a box that holds no other."""
        return max(len(part.boxes) - part.boxes.index(box) for part in self.inside[box])

    def _padding(self, box: Scope) -> float:
        return BOX_MARGIN * self._depth(box)

    def _title_room(self, box: Scope) -> float:
        return LINE * self._depth(box) if self.upright else 0.0

    @property
    def length(self) -> float:
        return self._end(self.count - 1)

    def _breaks(self, rows: int) -> list[int]:
        """The columns that begin a new row: near even shares, where few wires cross."""
        crossing: dict[int, list[Part]] = defaultdict(list)
        for part, at in self.across:
            crossing[at + 1].append(part)
        allowed = [
            at
            for at in range(2, self.count - 1)
            if len(crossing[at]) <= _MOST_TRACKS
            and not any(first < at <= last for first, last in self.span.values())
        ]

        def cost(at: int, ideal: float) -> float:
            return abs(self._end(at - 1) - ideal) + 90 * len(crossing[at])

        ideals = [self.length * row / rows for row in range(1, rows) if allowed]
        return sorted({min(allowed, key=lambda at: cost(at, ideal)) for ideal in ideals})

    def _fill_rows(self, rows: int) -> None:
        """Work out how far each column moves, and the tracks from each row to the next."""
        breaks = self._breaks(rows)
        self.offset: list[Point] = []
        self.tracks: dict[tuple[Part, int], list[Point]] = {}
        floor = 0.0
        for first, stop in zip([0, *breaks], [*breaks, self.count], strict=True):
            edges = []
            for (part, at), place in self.across.items():
                if first - 1 <= at < stop:
                    reach = self.breadth[part] / 2 if first <= at == self.column[part] else 0
                    reach += len(part.boxes) * (BOX_MARGIN + LINE)
                    edges += [place - reach, place + reach]
            crossing = [part for part, at in self.across if at == first - 1]
            crossing.sort(key=lambda part: -self.across[part, first - 1])
            top = floor + _TRACK * len(crossing) + 24
            entrance = self._end(first - 1) if first else -3 * _TRACK
            offset = (-entrance, top - min(edges))
            for rank, part in enumerate(crossing):
                place = self.across[part, first - 1]
                exit_ = self._moved(first - 1, entrance, place)
                out, track = exit_[0] + _TRACK * (rank + 1.5), floor + 12 + _TRACK * (rank + 0.5)
                back, level = -_TRACK * (len(crossing) - rank + 0.5), place + offset[1]
                corners = [(out, exit_[1]), (out, track), (back, track), (back, level)]
                self.tracks[part, first] = [exit_, *corners, (0.0, level)]
            self.offset += [offset] * (stop - first)
            floor = max(edges) + offset[1]

    def _moved(self, at: int, along: float, across: float) -> Point:
        return (along + self.offset[at][0], across + self.offset[at][1])

    def _on_page(self, point: Point) -> Point:
        along = -point[0] if self.direction in ("RL", "BT") else point[0]
        return (point[1], along) if self.upright else (along, point[1])

    def _put(self, scene: Scene, shape: Shape, point: Point) -> None:
        scene.put(replace(shape), self._on_page(point))

    def _centre(self, part: Part) -> Point:
        at = self.column[part]
        # A leaf's name stands close to its numbers, and gates stand in line.
        back = self._size(self.parts[part].body)[0] if part.is_leaf else self.body[at]
        return self._moved(at, self.start[at] + self.body[at] - back / 2, self._place(part))

    def _exit(self, part: Part) -> Point:
        along, across = self._centre(part)
        return (along + self._size(self.parts[part].body)[0] / 2, across)

    def scene(self, rows: int = 1) -> Scene:
        self._fill_rows(rows)
        scene = Scene()
        for index, box in enumerate(sorted(self.inside, key=self._depth, reverse=True)):
            self._put_box(scene, box, index)
        for part, look in self.parts.items():
            self._put(scene, look.body, self._centre(part))
        for part in self.parts:
            self._put_numbers(scene, part)
            self._put_wires(scene, part)
        scene.frame()
        return scene

    def _put_box(self, scene: Scene, box: Scope, index: int) -> None:
        (first, last), padding = self.span[box], self._padding(box)
        low = min(self._place(part) - self.breadth[part] / 2 for part in self.inside[box])
        high = max(self._place(part) + self.breadth[part] / 2 for part in self.inside[box])
        a = self._on_page(self._moved(first, self.start[first], low))
        b = self._on_page(self._moved(last, self._end(last), high))
        title = text(f"title{index}", self.titles[box], "value")
        left, right = min(a[0], b[0]) - padding, max(a[0], b[0]) + padding
        top, bottom = min(a[1], b[1]) - padding - LINE * self._depth(box), max(a[1], b[1]) + padding
        right = max(right, left + title.width + 2 * BOX_MARGIN)
        frame = Shape(f"box{index}", "rounded", right - left, bottom - top, fill="group", pen=1)
        frame.outline = "value"
        scene.put(frame, ((left + right) / 2, (top + bottom) / 2))
        scene.put(title, (left + BOX_MARGIN + 2 + title.width / 2, top + LINE / 2 + 4))

    def boxes(self) -> list[Scope]:
        """The scopes of the shapes box0, box1 and so on."""
        return sorted(self.inside, key=self._depth, reverse=True)

    def _put_numbers(self, scene: Scene, part: Part) -> None:
        look, at = self.parts[part], self.column[part]
        along, across = self._moved(at, self._end(at) - self.numbers[at] / 2, self._place(part))
        for shapes, sign in ((look.above, -1), (look.below, 1)):
            for index, shape in enumerate(shapes):
                reach = self._side(shapes[: index + 1]) - self._size(shape)[1] / 2
                self._put(scene, shape, (along, across + sign * reach))
        if look.outgoing:
            start, end = self._exit(part)[0], along + self.numbers[at] / 2
            width, height = (0.0, end - start) if self.upright else (end - start, 0.0)
            line = replace(look.outgoing, width=width, height=height)
            self._put(scene, line, ((start + end) / 2, across))

    def _trunk(self, source: Part, stop: int) -> list[Point]:
        """The source's wire, up to the gap before the column `stop`."""
        points = [self._exit(source)]
        for at in range(self.column[source], stop):
            place = self.across[source, at]
            if at > self.column[source]:
                points += wiring.bend(points[-1], self._moved(at, self.start[at], place))
            points += straight(points[-1], self._moved(at, self._end(at), place))
            if (source, at + 1) in self.tracks:
                points += wiring.round_corners(self.tracks[source, at + 1])
        return points

    def _put_wires(self, scene: Scene, part: Part) -> None:
        at, body, lanes = self.column[part], self.parts[part].body, self._lanes(part)
        (along, across), (length, breadth) = self._centre(part), self._size(body)
        label_length = self._label_size(part)[0]
        lane_end = self._moved(at, self.start[at] - self._entry(part), 0)[0]
        round_ = body.form == "ellipse"
        angles = wiring.angles([*lanes.values()], self._entry(part) + length / 2) if lanes else []
        for index, (wire, lane) in enumerate(lanes.items()):
            look, points = self.wires[wire], self._trunk(wire.source, at)
            if label_length:
                points += wiring.bend(points[-1], (lane_end - label_length, across + lane))
                points += straight(points[-1], (lane_end, across + lane))
                self._put_labels(scene, look.labels, (lane_end - label_length / 2, across + lane))
            angle = angles[index] if round_ else 0.0
            spread = min(lane_step(lanes), (breadth - 14) / max(len(lanes) - 1, 1))
            side = math.sin(angle) * breadth / 2 if round_ else spread * _centred(index, lanes)
            tip = (along - math.cos(angle) * length / 2, across + side)
            points += wiring.arrive(points[-1], tip, angle)
            if look.cross:
                self._put(scene, look.cross, _on_curve(points[-4:], 0.35))
            course = [*map(self._on_page, points)]
            scene.curves.append(replace(look.curve, points=course, tip=self._on_page(tip)))

    def _put_labels(self, scene: Scene, labels: Sequence[Shape], lane: Point) -> None:
        x, y = self._on_page(lane)
        width = sum(label.width + 5 for label in labels)
        x, y = (x - width - 1, y) if self.upright else (x - width / 2, y - LINE / 2 - 1)
        for label in labels:
            scene.put(replace(label), (x + label.width / 2 + 2.5, y))
            x += label.width + 5


def lane_step(lanes: Mapping[Wire, float]) -> float:
    """The mean distance between neighbouring wires, but enough for their arrows."""
    return max((max(lanes.values()) - min(lanes.values())) / max(len(lanes) - 1, 1), 10.0)


def _centred(index: int, items: Mapping[Wire, float]) -> float:
    return index - (len(items) - 1) / 2


def _on_curve(piece: Sequence[Point], t: float) -> Point:
    weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3]
    x, y = (sum(w * p[axis] for w, p in zip(weights, piece, strict=True)) for axis in (0, 1))
    return (x, y)
