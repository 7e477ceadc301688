import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulfront
from rulfront import InputError, nasa_score, rmse
from rulfront.metrics import Scale


@pytest.mark.parametrize(
    ("size", "early", "late"), [(10, 1.158, 1.718), (20, 3.657, 6.389), (30, 9.051, 19.086), (50, 45.813, 147.413)]
)
def test_worked_nasa_costs(size, early, late):
    assert nasa_score([100], [100 - size]) == pytest.approx(early, abs=5e-4)
    assert nasa_score([100], [100 + size]) == pytest.approx(late, abs=5e-4)


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 200)), min_size=1))
def test_scores_match_their_definitions_on_unsigned_integers(pairs):
    true, predicted = np.array(pairs, np.uint8).T
    errors = [p - t for t, p in pairs]
    assert rmse(true, predicted) == pytest.approx(math.sqrt(sum(d * d for d in errors) / len(errors)))
    cost = sum(math.exp(d / 7 if d >= 0 else -d / 20) - 1 for d in errors)
    assert nasa_score(true, predicted, early=20, late=7) == pytest.approx(cost)


def test_a_column_of_predictions_is_not_broadcast():
    assert rmse([1, 2, 3], [[1], [2], [3]]) == 0


@pytest.mark.parametrize(
    ("true", "predicted", "message"),
    [([1, 2], [1, np.nan], "Item 1"), ([1, 2], [1], "shapes"), ([0, 0], [0, 1e5], "item 1"), ([], [], "shapes")],
)
def test_bad_input_is_named(true, predicted, message):
    with pytest.raises(InputError, match=message):
        nasa_score(true, predicted)


def test_health_classes_scale_with_the_cap():
    assert Scale().health(np.array([81, 80, 31, 30, 0])).tolist() == [0, 1, 1, 2, 2]
    assert Scale(1250).health(np.array([801, 800, 300])).tolist() == [0, 1, 2]


def test_every_public_name_loads():
    assert all(callable(getattr(rulfront, name)) for name in rulfront.__all__)
