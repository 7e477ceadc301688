"""A pair of axes of known size, on which labels can be placed in pixels."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rulfront.report.axis import Axis
from rulfront.report.labels import FONT_SIZE, Label, Sheet, crowds, text_width, wrapped
from rulfront.report.theme import BLUE, CONFIG
from rulfront.report.vega_lite import Spec, channel, encoded, mark

# Up to this many points, a name may hang on a line. Among more, lines would tangle, and a number stands for it.
_FEW = 12


@dataclass(frozen=True)
class Plot:
    """Two axes, and marks drawn on them from rows with the fields x and y. What lies beyond them is cut off."""

    x: Axis
    y: Axis
    titles: list[str]
    width: int
    height: int
    # The lines drawn so far, in pixels, for the labels to avoid.
    drawn: list[np.ndarray] = field(default_factory=list)

    @staticmethod
    def fit(points: np.ndarray, errors: np.ndarray, titles: list[str], width: int, height: int) -> "Plot":
        x, y = Axis.fit(points[:, 0], errors[:, 0], 0, width), Axis.fit(points[:, 1], errors[:, 1], height, 0)
        return Plot(x, y, titles, width, height)

    def marks(self, kind: str, points: Any, style: Spec, **columns: Any) -> Spec:
        points = np.reshape(points, (-1, 2))
        fields = {"x": _drawable(points[:, 0], self.x), "y": _drawable(points[:, 1], self.y), **columns}
        lists = [values.tolist() if isinstance(values, np.ndarray) else values for values in fields.values()]
        rows = [dict(zip(fields, row, strict=True)) | {"order": i} for i, row in enumerate(zip(*lists, strict=True))]
        x = _position("x:Q", self.x, self.titles[0], self.width)
        y = _position("y:Q", self.y, self.titles[1], self.height)
        return mark(kind, {"x": x, "y": y}, **style) | {"data": {"values": rows}}

    def line(self, points: np.ndarray, *, avoided: bool = True, **style: Any) -> Spec:
        """A line through the points, in their order."""
        if avoided:
            self.drawn.append(self.pixels(points))
        return encoded(self.marks("line", points, style | {"clip": True}), order=channel("order:Q"))

    def segments(self, starts: Any, ends: Any, style: Spec, **columns: Any) -> Spec:
        ends = np.reshape(ends, (-1, 2))
        columns |= {"x2": _drawable(ends[:, 0], self.x), "y2": _drawable(ends[:, 1], self.y)}
        rules = self.marks("rule", starts, style | {"clip": True}, **columns)
        return encoded(rules, x2={"field": "x2"}, y2={"field": "y2"})

    def labels(
        self, names: list[str], numbers: list[str], points: np.ndarray, colours: list[str], ids: list[int]
    ) -> tuple[list[Spec], list[int]]:
        """The layers, and the positions of the points that were not named in full. A name is never shortened.

        Each label `picks` the `ids` of its points.
        """
        pixels, widest = self.pixels(points), min(0.45 * self.width, 200)
        sheet = Sheet(pixels, self.drawn, self.width, self.height)
        placed: list[tuple[Label, list[int]]] = []
        crowded, numbered = [], []
        for crowd in crowds(pixels):
            # A label has one colour, which says whether its points are on the front.
            for colour in dict.fromkeys(colours[i] for i in crowd):
                group = [i for i in crowd if colours[i] == colour]
                name, number = (
                    ", ".join(" ".join(names[i].split()) for i in group),
                    ", ".join(numbers[i] for i in group),
                )
                number = number if text_width(number) <= widest else f"{numbers[group[0]]} and {len(group) - 1} more"
                fits = text_width(name) <= widest
                label = sheet.beside(name, group) if fits else None
                if label is None and not (fits and len(points) <= _FEW):
                    label, name = sheet.beside(number, group), number
                    numbered += group
                if label is None:
                    crowded.append((name, group))
                else:
                    placed.append((label, group))
        placed += [(label, group) for text, group in crowded if (label := sheet.with_leader(text, group[0]))]

        leaders = [(points[group[0]], self._data(*label.leader)) for label, group in placed if label.leader]
        starts, ends = [start for start, _ in leaders], [end for _, end in leaders]
        layers = [self.segments(starts, ends, {"color": "#66707d", "strokeWidth": 0.8})] if leaders else []
        for colour in dict.fromkeys(colours):
            own = [(label, group) for label, group in placed if colours[group[0]] == colour]
            places = [self._data(label.x, label.y) for label, _ in own]
            columns = {"text": [label.text for label, _ in own], "picks": [[ids[i] for i in group] for _, group in own]}
            style = {"fontSize": FONT_SIZE, "fontWeight": "bold" if colour == BLUE else "normal", "baseline": "middle"}
            text = self.marks("text", places, style | {"color": colour}, **columns)
            layers.append(encoded(text, text=channel("text:N")))
        return layers, sorted(numbered)

    def chart(self, layers: list[Spec]) -> Spec:
        return {"layer": layers, "width": self.width, "height": self.height, "config": CONFIG}

    def outside(self, points: np.ndarray) -> np.ndarray:
        """[points]: which lie beyond the axes."""
        x, y = np.reshape(points, (-1, 2)).T
        return (x < self.x.low) | (x > self.x.high) | (y < self.y.low) | (y > self.y.high)

    def pixels(self, points: np.ndarray) -> np.ndarray:
        return np.column_stack([self.x.pixel(points[:, 0]), self.y.pixel(points[:, 1])])

    def _data(self, x: float, y: float) -> tuple[float, float]:
        return self.x.value(x), self.y.value(y)


def _drawable(values: np.ndarray, axis: Axis) -> np.ndarray:
    return np.maximum(values, axis.low / 1000) if axis.log else values


def _position(field: str, axis: Axis, title: str, length: int) -> Spec:
    large = max(map(abs, axis.ticks), default=0) >= 1e4 and (axis.log or axis.high - axis.low > 0.01 * abs(axis.high))
    lines = wrapped(f"{title}, log scale" if axis.log else title, 1.15 * length)
    scale = {"type": "log" if axis.log else "linear", "domain": [axis.low, axis.high], "nice": False}
    guide = {
        "title": lines if len(lines) > 1 else lines[0],
        "values": axis.ticks,
        "tickCount": 30,
        "format": ".4~s" if large else ",.12~r",
        "labelOverlap": "greedy",
        "labelSeparation": 6,
    }
    return channel(field, scale=scale, axis=guide)
