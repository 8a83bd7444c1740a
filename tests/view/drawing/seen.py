"""What a reader sees in a picture, read back from its SVG."""

import re
from xml.etree import ElementTree

import micrograd_cn as mg

SVG = "{http://www.w3.org/2000/svg}"


class Seen:
    def __init__(self, y, **options):
        self.picture = mg.draw(y, **{"lang": "en", **options})
        self.root = ElementTree.fromstring(self.picture.pipe(format="svg"))
        self.groups = {group.get("id"): group for group in self.root.iter(f"{SVG}g")}
        del self.groups["graph0"]
        self.words = [text.text for text in self.root.iter(f"{SVG}text")]

    def keys(self, kind):
        found = [key for key in self.groups if re.fullmatch(rf"{kind}\d+", key)]
        return sorted(found, key=lambda key: (len(key), key))

    def text(self, key):
        group = self.groups.get(f"{key}_text", self.groups.get(key))
        return None if group is None else " ".join(t.text for t in group.iter(f"{SVG}text"))

    def texts(self, kind):
        return [self.text(key) for key in self.keys(kind)]

    @property
    def gates(self):
        return [self.text(key) for key in self.keys("part") if f"{key}_text" in self.groups]

    @property
    def caption(self):
        return " ".join(self.text(key) for key in self.groups if key.startswith("key_"))

    def index(self, name):
        """The number of the part with this name or symbol."""
        [key] = [key for key in self.keys("(part|name)") if self.text(key) == name]
        return key[4:]

    def numbers(self, name):
        """(value, gradient), with None for one that is not shown."""
        return self.text(f"value{self.index(name)}"), self.text(f"grad{self.index(name)}")

    def place(self, key):
        text = next(self.groups.get(f"{key}_text", self.groups[key]).iter(f"{SVG}text"))
        return float(text.get("x")), float(text.get("y"))

    def wires_from(self, name):
        """The path element of each wire that leaves a part."""
        start = f"part{self.index(name)}->"
        wires = [self.groups[key] for key in self.keys("wire")]
        return [w.find(f"{SVG}path") for w in wires if w.find(f"{SVG}title").text.startswith(start)]

    @property
    def size(self):
        return tuple(float(self.root.get(side)[:-2]) for side in ("width", "height"))

    def geometry(self):
        """The outline of everything that is a line or a gate."""
        return {
            key: [
                [shape.get(name) for name in ("d", "cx", "cy", "points")]
                for shape in self.groups[key]
            ]
            for key in self.keys("(part|wire|box)")
        }
