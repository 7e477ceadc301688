from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulfront import InputError, pareto
from rulfront.pareto.preference import winner


@st.composite
def clouds(draw, most_objectives=4):
    """Small integer points, so that ties and duplicates are common."""
    width = draw(st.integers(2, most_objectives))
    points = draw(st.lists(st.lists(st.integers(0, 4), min_size=width, max_size=width), min_size=1, max_size=9))
    return np.array(points), draw(st.lists(st.booleans(), min_size=width, max_size=width))


def dominates(p, q, maximise):
    gains = [(a - b) if up else (b - a) for a, b, up in zip(p, q, maximise, strict=True)]
    return min(gains) >= 0 and max(gains) > 0


def volume(points, maximise):
    """Count the unit cells between the points and the corner at 3 (1 if maximised), which some lie beyond."""
    flipped = [[4 - v if up else v for v, up in zip(p, maximise, strict=True)] for p in points]
    return sum(any((np.array(p) <= cell).all() for p in flipped) for cell in product(range(3), repeat=len(maximise)))


@given(clouds())
def test_dominance_front_and_ranks_match_brute_force(cloud):
    points, maximise = cloud
    before = points.copy()
    table = [[dominates(p, q, maximise) for q in points] for p in points]
    left, ranks = set(range(len(points))), {}
    while left:
        layer = {j for j in left if not any(table[i][j] for i in left)}
        ranks |= dict.fromkeys(layer, max(ranks.values(), default=0) + 1)
        left -= layer
    assert pareto.dominance(points, maximise=maximise).tolist() == table
    assert pareto.ranks(points, maximise=maximise).tolist() == [ranks[i] for i in range(len(points))]
    assert pareto.on_front(points, maximise=maximise).tolist() == [ranks[i] == 1 for i in range(len(points))]
    assert (points == before).all()


@given(clouds())
def test_hypervolume_and_contributions_match_brute_force(cloud):
    points, maximise = cloud
    corner, front = np.where(maximise, 1, 3), np.flatnonzero(pareto.on_front(points, maximise=maximise))
    whole = volume(points, maximise)
    assert pareto.hypervolume(points, corner, maximise=maximise) == whole
    lost = [whole - volume(points[front[front != i]], maximise) for i in range(len(points))]
    assert pareto.contributions(points, corner, maximise=maximise) == pytest.approx(lost)


@given(clouds(most_objectives=2))
def test_segments_tile_the_weights_and_hold_the_lowest_score(cloud):
    points, maximise = cloud
    segments = pareto.preference_segments(points, maximise=maximise)
    spans = sorted({(s.start, s.end) for s in segments})
    assert [0, *(end for _, end in spans)] == [*(start for start, _ in spans), 1]
    signed = np.where(maximise, -points, points)
    scaled = (signed - signed.min(axis=0)) / np.maximum(np.ptp(signed, axis=0), 1)
    for segment in segments:
        for weight in np.linspace(segment.start, segment.end, 3):
            scores = scaled @ [weight, 1 - weight]
            assert scores[segment.index] == pytest.approx(scores.min())
            assert pareto.preference_scores(points, weight, maximise=maximise) == pytest.approx(scores)
            assert pareto.on_front(points, maximise=maximise)[winner(points, weight, maximise=maximise)]


def test_a_point_in_a_dent_is_never_selected():
    assert [s.index for s in pareto.preference_segments([[0, 10], [7, 7], [10, 0]])] == [2, 0]


def test_worked_front_of_six():
    points = [(13.5, 340), (12.7, 298), (11.9, 410), (11.4, 282), (11.0, 260), (12.1, 324)]
    assert np.flatnonzero(pareto.on_front(points)).tolist() == [4]


def test_default_reference_where_an_axis_has_no_range():
    assert pareto.default_reference([[5, 0]]) == pytest.approx([5.5, 1])
    assert pareto.default_reference([[5, 1], [5, 3]], maximise=True) == pytest.approx([4.5, 0.8])


def test_nan_is_refused_rather_than_put_on_the_front():
    with pytest.raises(InputError, match="Point 1"):
        pareto.on_front([[1, 2], [np.nan, 0]])
