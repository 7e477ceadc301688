import pandas as pd
import pytest
import torch
from support import small_dataset
from torch.utils.data import DataLoader, TensorDataset

from rulfront import InputError, evaluate_and_place, nasa_score, place, rmse


def test_a_point_among_the_books():
    behind, ahead = place(rmse=7.95, nasa=240), place(rmse=7.5, nasa=234)
    assert (behind.on_front, behind.dominators) == (False, ["GABA", "GRACE"])
    assert behind.dominated == ["Baseline", "DWA", "GradNorm", "PCGrad", "CAGrad"]
    assert ahead.on_front and "GABA" in ahead.dominated and ahead.rmse_weights[0] < 0.5 < ahead.rmse_weights[1]
    assert "reported, not reproduced" in ahead.warnings[0]


def test_protocol_differences_are_named():
    mine = pd.DataFrame(
        {"dataset": "FD001", "method": "m", "unit": [1, 2], "rul_true": [150, 20], "rul_pred": [130, 25]}
    )
    text = " ".join(place(mine, cap=130).warnings)
    assert "cap is 130 for your model but 125" in text and "FD001 for your model but FD002 and FD004" in text


def test_the_measured_reference_needs_a_subset():
    with pytest.raises(InputError, match="--dataset"):
        place(rmse=12, nasa=300, against="measured")
    assert len(place(rmse=50, nasa=9000, against="measured", dataset="fd001").dominators) >= 9


def test_a_study_needs_a_method(study):
    with pytest.raises(InputError, match="--method"):
        place(study)
    assert (
        place(study, method="gaba", against=study).warnings == place(study, method="baseline", against=study).warnings
    )


@pytest.mark.parametrize("batch", [1, 4, 100])
def test_a_torch_model_is_scored_on_each_units_last_item_whatever_the_batches(batch):
    model = torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.Identity()).train()
    ids, true, predicted = (
        torch.tensor([1, 1, 2, 3, 3, 3]),
        torch.tensor([9.0, 8, 200, 42, 41, 40]),
        torch.tensor([0.0, 11, 120, 0, 0, 30]),
    )
    loader = DataLoader(
        TensorDataset(predicted[:, None], true, ids), batch, shuffle=True, generator=torch.Generator().manual_seed(0)
    )
    placed, pair = evaluate_and_place(model, loader), ([8, 125, 40], [11, 120, 30])
    assert (placed.rmse, placed.nasa) == pytest.approx((rmse(*pair), nasa_score(*pair))) and model.training
    each = evaluate_and_place(model, DataLoader(TensorDataset(predicted, true), batch), cap=None)
    assert each.rmse == pytest.approx(rmse(true, predicted))


def test_a_predict_function_is_not_shown_the_lives():
    data, seen = small_dataset(), []

    def predict(unit):
        seen.append(unit.life)
        return 200 - unit.age

    assert evaluate_and_place(predict, data).rmse == pytest.approx(
        rmse(data.test_rul.clip(max=125), 200 - data.test.ends)
    )
    assert any("Every label is 0" in w for w in evaluate_and_place(predict, data.train).warnings) and set(seen) == {
        None
    }
