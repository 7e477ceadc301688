"""Place labels so that none covers another, or a point. Everything is in pixels, with y downward."""

import unicodedata
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import maximum_filter

FONT_SIZE = 12
_HEIGHT = 16.0
_GRID = 3.0


@dataclass(frozen=True)
class Label:
    """The text's centre. `leader` is where a line from the point meets the label, if it is not right beside it."""

    text: str
    x: float
    y: float
    leader: tuple[float, float] | None


def text_width(text: str) -> float:
    """A little more than the width in bold Helvetica."""

    def em(character: str) -> float:
        if unicodedata.east_asian_width(character) in "WF" or character in "MWmw@%…" or ord(character) > 0x52F:
            return 1.05
        return (
            0.36
            if character in "ijlft.,:;'!|/\\ ()[]-"
            else 0.76
            if character.isupper() or ord(character) > 255
            else 0.62
        )

    return FONT_SIZE * sum(map(em, text))


def shortened(text: str, width: float) -> str:
    """The text on one line, with its middle cut out if it is wider than `width`."""
    text = " ".join(text.split())
    keep = min(len(text), 200)
    short = text
    while text_width(short) > width and keep > 2:
        keep -= 1
        short = f"{text[: keep - keep // 3]}…{text[len(text) - keep // 3 :]}"
    return short


def place_labels(
    texts: list[str], anchors: np.ndarray, lines: list[np.ndarray], width: float, height: float
) -> list[Label | None]:
    """Give each text, in order, the free place nearest its anchor [n, 2]; None if the chart has no room left.

    A label goes a little out of its way to keep off the `lines`, each an array of vertices.
    """
    xs, ys = np.meshgrid(np.arange(0, width, _GRID), np.arange(_HEIGHT / 2, height - _HEIGHT / 2, _GRID))
    ink = np.zeros(xs.shape, bool)
    for start, end in (pair for line in lines for pair in pairwise(line)):
        along = np.linspace(start, end, int(np.abs(end - start).max() / _GRID) + 2)
        ink[np.searchsorted(ys[:-1, 0], along[:, 1] - 1.5), np.searchsorted(xs[0, :-1], along[:, 0] - 1.5)] = True
    # Boxes as centre and half size. Later points are obstacles from the start.
    boxes = [(x, y, 6.0, 6.0) for x, y in anchors]
    labels: list[Label | None] = []
    for index, (text, (x, y)) in enumerate(zip(texts, anchors, strict=True)):
        half = text_width(text) / 2 + 1
        free = (xs >= half + 2) & (xs <= width - half)
        for box_x, box_y, box_width, box_height in boxes:
            rows = np.abs(ys[:, 0] - box_y) < box_height + _HEIGHT / 2
            free[rows] &= np.abs(xs[0] - box_x) >= box_width + half
        if not free.any():
            labels.append(None)
            continue
        cx, cy = xs[free], ys[free]
        gap = np.hypot(np.maximum(np.abs(cx - x) - half, 0), np.maximum(np.abs(cy - y) - _HEIGHT / 2, 0))
        crossed = maximum_filter(ink, (5, int(2 * half / _GRID) | 1), mode="constant")[free]
        # Up and to the right by preference.
        best = int((gap + 22 * crossed + 0.12 * np.hypot(cx - x - half - 5, cy - y + 12)).argmin())
        cx, cy = cx[best], cy[best]
        others = np.delete(anchors, index, axis=0)
        rival = np.hypot(*np.maximum(np.abs(others - [cx, cy]) - [half, _HEIGHT / 2], 0).T).min(initial=np.inf)
        meets = float(np.clip(x, cx - half + 4, cx + half - 4)), float(np.clip(y, cy - 6, cy + 6))
        labels.append(Label(text, cx, cy, meets if gap[best] > 10 or rival < gap[best] + 8 else None))
        boxes.append((cx, cy, half, _HEIGHT / 2))
    return labels
