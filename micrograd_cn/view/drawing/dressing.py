"""How each part and wire of a graph looks, and what the caption says."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

from ...engine import Value
from ...language import Language, say
from ...notation import number
from ...ops import CUT
from .circuit import Part, Wire
from .diagram import Diagram, PartLook, WireLook
from .folding import Folding
from .painting import slide_zoom
from .readings import Graph, reading, size_note
from .scene import LINE, TEXT, Curve, Scene, Shape, text
from .symbols import part_name, scope_title, signed, wire_mark

_LONGEST_ROW = 1100.0
_SLIDE_TEXT = 18.0
_SMALL_FOLD = 200  # gates; finding the local gradients of a larger one waits until they are asked for


@dataclass(frozen=True)
class Options:
    """The options of `draw` that decide what is in the scene."""

    lang: Language
    rankdir: str = "LR"
    precision: int = 2
    show: str = "all"
    local: bool | None = None
    highlight: Collection[Value] = ()
    blank: Collection[Value] = ()
    slide: bool = False
    true_gradients: bool = False  # in place of whatever is in `.grad`


class Dresser:
    """Makes the scene of a folded graph.

    Everything that could be shown takes up its room, and what is not shown is removed last. So
    worksheets and their answers have one layout.
    """

    def __init__(self, graph: Graph, folding: Folding, options: Options) -> None:
        self.graph, self.folding, self.options = graph, folding, options
        self.lang, parts = options.lang, folding.parts
        has_gradients = options.true_gradients or any(node._grad for node in graph.outputs)
        self.shows_values = options.show != "structure"
        self.shows_gradients = options.show == "all" and has_gradients
        self.written_to = graph.written_to(parts)
        self.lit = graph.downstream(options.highlight)
        self.first_value = graph.first_non_finite(backward=False)
        self.first_gradient = graph.first_non_finite(backward=True) if has_gradients else None
        self.hidden: set[str] = set()
        self.index = {part: index for index, part in enumerate(parts)}
        self.looks = {part: self._part(part) for part in parts}
        self.wires: dict[Wire, WireLook] = {}
        for part in parts:
            self._wires(part)
        titles = {box: scope_title(box, self.lang) for part in parts for box in part.boxes}
        self.diagram = Diagram(self.looks, self.wires, titles, options.rankdir)

    def _only_if(self, shown: object, shape: Shape) -> Shape:
        if not shown:
            self.hidden.add(shape.key)
        return shape

    def _is_cut_off(self, nodes: Collection[Value]) -> bool:
        flows = self.graph.flows
        return self.shows_values and all(flows.get(node) is CUT for node in nodes)

    def _is_blank(self, part: Part) -> bool:
        return bool(self.options.blank) and any(x in self.options.blank for x in part.values)

    def _body(self, part: Part) -> Shape:
        key = f"part{self.index[part]}"
        if part.is_leaf:
            name = f"{part_name(part)} {size_note(part)}".strip()
            if not name:
                return Shape(key, "ellipse", 6, 6, fill="wire")
            body = text(key, name, "ink", TEXT + 2)
            body.width += 8
        else:
            body = text(key, part.symbol, "ink", TEXT + 4 if len(part.symbol) == 1 else TEXT)
            body.fill, body.outline = ("group", "value") if part.folded else ("gate", "ink")
            if body.width <= 30 and not part.folded and len(part.wires) <= 5:
                body.form, body.width, body.height = "ellipse", 36, 36
            else:
                ports = 11.0 * len(part.wires) + 12
                upright = self.options.rankdir in ("TB", "BT")
                body.form = "rounded"
                body.width = max(body.width + 16, 40, ports * upright)
                body.height = max(40 if part.folded else 32, ports * (not upright))
        if self._is_cut_off(part.values):
            body.colour = "muted"
            body.outline, body.dashed = body.outline and "muted", not part.is_leaf
        if not self.lit.isdisjoint(part.values):
            body.colour, body.outline, body.pen = "highlight", body.outline and "highlight", 2.6
        return body

    def _numbers(self, part: Part) -> tuple[Shape, Shape]:
        index, decimals = self.index[part], self.options.precision
        value = reading(f"value{index}", part, [x._data for x in part.values], "value", decimals)
        flows = [self.graph.flows.get(node, 0.0) for node in part.values]
        gradient = expected = reading(f"grad{index}", part, flows, "gradient", decimals)
        if not self.options.true_gradients:
            gradient = reading(
                gradient.key, part, [x._grad for x in part.values], "gradient", decimals
            )
            gradient.width = max(gradient.width, expected.width)  # as wide before backward()
        return value, gradient

    def _part(self, part: Part) -> PartLook:
        index, body = self.index[part], self._body(part)
        value, gradient = self._numbers(part)
        above = [self._only_if(self.shows_values, value)]
        below = [self._only_if(self.shows_gradients, gradient)]
        if not self.written_to.isdisjoint(part.values):
            value.colour = "muted"
            now = text(f"now{index}", say(self.lang, "now", "当前"), "muted")
            above.append(self._only_if(self.shows_values, now))
        if self._is_blank(part):
            for shape in (value, gradient):
                shape.form, shape.outline, shape.text, shape.rows = "box", shape.colour, "", ()
                shape.pen, shape.fill = 1, "background"
            if self.options.show == "all":
                self.hidden.discard(gradient.key)
        if not part.is_leaf and (name := f"{part_name(part)} {size_note(part)}".strip()):
            above.append(text(f"name{index}", name, "ink"))
        for node, side, backward in (
            (self.first_value, above, False),
            (self.first_gradient, below, True),
        ):
            if node is not None and node in set(part.members):
                what = number(abs(node._grad if backward else node._data))
                words = say(self.lang, f"first {what}", f"首个 {what}")
                alarm = text(f"alarm{index}_{backward:d}", words, "alarm")
                shown = self.shows_gradients if backward else self.shows_values
                side.append(self._only_if(shown and not self._is_blank(part), alarm))
                if alarm.key not in self.hidden:
                    body.colour, body.outline, body.pen = "alarm", body.outline and "alarm", 2.6
        look = PartLook(body, above, below)
        if not set(self.graph.outputs).isdisjoint(part.values):
            lit = not self.lit.isdisjoint(part.values)
            look.outgoing = Shape(f"out{index}", "box", 0, 0, outline="highlight" if lit else "wire")
            look.outgoing.pen = 2.6 if lit else 0.9
        return look

    def _wires(self, part: Part) -> None:
        options = self.options
        named_gate = part.scope is not None and part.scope.kind == "gate"
        with_local = named_gate if options.local is None else options.local
        local_grads: list[float | None] = [None] * len(part.wires)
        if part.wires and self._has_rule(part) and (with_local or len(part.members) < _SMALL_FOLD):
            local_grads = part.local_grads()
        for wire, local in zip(part.wires, local_grads, strict=True):
            index = len(self.wires)
            ends = self.looks[wire.source].body.key, self.looks[part].body.key
            look = self.wires[wire] = WireLook(Curve(f"wire{index}", *ends, []))
            if mark := wire_mark(part, wire, self.lang):
                look.labels.append(text(f"mark{index}", mark, "muted"))
            if with_local and local is not None:
                label = text(f"local{index}", signed(number(local, options.precision)), "local")
                shown = self.shows_gradients or (options.local and options.show == "all")
                blank = self._is_blank(part) or self._is_blank(wire.source)
                look.labels.append(self._only_if(shown and not blank, label))
            if local is CUT:
                look.cross = text(f"cut{index}", "✕", "muted")
                self._only_if(self.shows_values, look.cross)
            if (local is CUT and self.shows_values) or self._is_cut_off(part.values):
                look.curve.colour, look.curve.dashed = "muted", True
            if not self.lit.isdisjoint(wire.values):
                look.curve.colour, look.curve.pen = "highlight", 3.0

    def _has_rule(self, part: Part) -> bool:
        return bool(self.graph.flows) or all(gate.local_grads for gate in part.members)

    def _grads_differ(self) -> bool:
        """Whether the `.grad`s on show are something other than this graph's derivatives."""
        flows = self.graph.flows
        return not self.options.true_gradients and any(
            abs(node._grad - flows[node]) > 10**-self.options.precision / 2
            and not math.isclose(node._grad, flows[node])
            for part in (self.folding.parts if flows else ())
            for node in part.values
        )

    def _add_caption(self, scene: Scene) -> None:
        def key(name: str, shown: object, en: str, zh: str, colour: str) -> Shape:
            return self._only_if(shown, text(f"key_{name}", say(self.lang, en, zh), colour))

        keys = [
            key("value", self.shows_values, "value", "前向值", "value"),
            key("grad", self.shows_gradients, "gradient", "梯度", "gradient"),
        ]
        labels = [label.key for look in self.wires.values() for label in look.labels]
        if local := {name for name in labels if name.startswith("local")}:
            keys.append(key("local", local - self.hidden, "local gradient", "局部梯度", "local"))
        if any(look.cross for look in self.wires.values()):
            keys.append(key("cut", self.shows_values, "✕ cut off", "✕ 梯度被截断", "muted"))
        scene.height += 4
        scene.add_line(keys)
        if self.folding.note:
            scene.add_paragraph("folded", self.folding.note)
        first = len(scene.shapes)
        if self.written_to:
            en = (
                "An input has changed since the forward pass. Numbers marked “now” are the present "
                "data; all the others belong to that earlier pass."
            )
            zh = "前向传播之后有输入被修改。标有“当前”的是现在的数据，其余数字都属于先前那次传播。"
            scene.add_paragraph("stale", say(self.lang, en, zh), "alarm")
        if not self.shows_values:
            self.hidden.update(shape.key for shape in scene.shapes[first:])
        first = len(scene.shapes)
        if any(node._grad for node in self.graph.outputs) and self._grads_differ():
            en = (
                "These are the .grad fields. Some differ from the derivative of this output: they "
                "were set by hand, cleared, or added to by another backward()."
            )
            zh = "图中是各节点的 .grad，其中有些不等于此输出的导数：被手动设置、清零，或被其他 backward() 累加过。"
            scene.add_paragraph("differs", say(self.lang, en, zh))
        if not self.shows_gradients:
            self.hidden.update(shape.key for shape in scene.shapes[first:])

    def _in_rows(self, rows: int) -> Scene:
        scene = self.diagram.scene(rows)
        self._add_caption(scene)
        return replace(scene, shapes=[s for s in scene.shapes if s.key not in self.hidden])

    def scene(self) -> Scene:
        diagram = self.diagram
        if not self.options.slide:
            return self._in_rows(1 if diagram.upright else math.ceil(diagram.length / _LONGEST_ROW))
        best = self._in_rows(1)
        for rows in range(2, 2 + int(diagram.length / LINE / 20)):
            if slide_zoom(best) * TEXT >= _SLIDE_TEXT:
                break
            best = max(best, self._in_rows(rows), key=slide_zoom)
        return best
