"""A pair of axes of known size, on which labels can be placed in pixels."""

from dataclasses import dataclass, field
from typing import Any

import altair as alt
import numpy as np

from rulfront.pareto import on_front
from rulfront.report.axis import Axis
from rulfront.report.labels import FONT_SIZE, place_labels, shortened
from rulfront.report.theme import BLUE, inline


@dataclass(frozen=True)
class Plot:
    """Two axes, and marks drawn on them from rows with the fields x and y."""

    x: Axis
    y: Axis
    titles: list[str]
    width: int
    height: int
    # The lines drawn so far, in pixels, for the labels to avoid.
    drawn: list[np.ndarray] = field(default_factory=list)

    @staticmethod
    def fit(
        points: np.ndarray, errors: np.ndarray, extras: np.ndarray, titles: list[str], width: int, height: int
    ) -> "Plot":
        x = Axis.fit(points[:, 0], errors[:, 0], extras[:, 0], 0, width)
        return Plot(x, Axis.fit(points[:, 1], errors[:, 1], extras[:, 1], height, 0), titles, width, height)

    def marks(self, points: Any, **columns: Any) -> Any:
        fields = {"x": np.reshape(points, (-1, 2))[:, 0], "y": np.reshape(points, (-1, 2))[:, 1], **columns}
        lists = [values.tolist() if isinstance(values, np.ndarray) else values for values in fields.values()]
        rows = [dict(zip(fields, row, strict=True)) | {"order": i} for i, row in enumerate(zip(*lists, strict=True))]
        channels = [
            channel(
                f"{name}:Q",
                scale=alt.Scale(domain=axis.values.tolist(), range=axis.pixels.tolist(), nice=False, zero=False),
                axis=alt.Axis(
                    title=title,
                    values=axis.ticks,
                    tickCount=30,
                    format=",.12~r",
                    labelOverlap="greedy",
                    labelSeparation=6,
                    titleLimit=limit,
                ),
            )
            for channel, name, axis, title, limit in zip(
                (alt.X, alt.Y), "xy", (self.x, self.y), self.titles, (self.width, self.height), strict=True
            )
        ]
        return inline(rows).encode(*channels)

    def line(self, points: np.ndarray, **style: Any) -> Any:
        """A line through the points, in their order."""
        self.drawn.append(self._pixels(points))
        return self.marks(points).mark_line(clip=True, **style).encode(order="order:Q")

    def within_core(self, curve: np.ndarray) -> np.ndarray:
        """A curve's useful part, and whatever else lies on the linear stretch. Compression would bend the rest."""
        steps = np.linspace(0, len(curve) - 1, 8 * len(curve))
        fine = np.array([np.interp(steps, np.arange(len(curve)), column) for column in curve.T]).T
        shown = np.flatnonzero(on_front(fine) | (fine <= [self.x.core[1], self.y.core[1]]).all(axis=1))
        return fine[shown[0] : shown[-1] + 1]

    def segments(self, starts: Any, ends: Any, **style: Any) -> Any:
        ends = np.reshape(ends, (-1, 2))
        self.drawn.extend(np.stack([self._pixels(np.array(starts)), self._pixels(ends)], axis=1))
        return self.marks(starts, x2=ends[:, 0], y2=ends[:, 1]).mark_rule(**style).encode(x2="x2:Q", y2="y2:Q")

    def bands(self) -> list[Any]:
        """Shade the compressed stretches."""
        (left, right), (bottom, top) = self.x.values[[0, -1]], self.y.values[[0, -1]]
        boxes = np.array(
            [(a, bottom, b, top) for a, b in self.x.compressed] + [(left, a, right, b) for a, b in self.y.compressed]
        )
        if not len(boxes):
            return []
        shade = self.marks(boxes[:, :2], x2=boxes[:, 2], y2=boxes[:, 3]).mark_rect(color="#8b95a3", opacity=0.1)
        return [shade.encode(x2="x2:Q", y2="y2:Q")]

    def labels(self, texts: list[str], points: np.ndarray, colours: list[str]) -> list[Any]:
        texts = [shortened(text, label_width(self.width)) for text in texts]
        placed = place_labels(texts, self._pixels(points), self.drawn, self.width, self.height)
        shown = [(label, spot, colour) for label, spot, colour in zip(placed, points, colours, strict=True) if label]
        leaders = [(spot, self._data(*label.leader)) for label, spot, _ in shown if label.leader]
        layers = [self.segments(*zip(*leaders, strict=True), color="#98a1ad", strokeWidth=0.7)] if leaders else []
        for colour in dict.fromkeys(colours):
            own = [label for label, _, shade in shown if shade == colour]
            text = self.marks([self._data(label.x, label.y) for label in own], text=[label.text for label in own])
            style = {"fontSize": FONT_SIZE, "fontWeight": "bold" if colour == BLUE else "normal", "baseline": "middle"}
            layers.append(text.mark_text(color=colour, **style).encode(text="text:N"))
        return layers

    def chart(self, layers: list[Any]) -> Any:
        return alt.layer(*layers).properties(width=self.width, height=self.height)

    def _pixels(self, points: np.ndarray) -> np.ndarray:
        return np.c_[self.x.pixel(points[:, 0]), self.y.pixel(points[:, 1])]

    def _data(self, x: float, y: float) -> tuple[float, float]:
        return self.x.value(x), self.y.value(y)


def label_width(width: int) -> float:
    return min(0.45 * width, 220)
