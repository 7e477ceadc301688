"""What release 62c6e2a offered, as calls. tests/fixtures/format-1 holds what that release answered to them."""

from pathlib import Path

import torch

import rulfront

FIXTURES = Path(__file__).parent / "fixtures" / "format-1"
PLANT = {"events": FIXTURES / "plant" / "log.csv", "settings": ["load", "speed"]}
OWN_BACKBONES = {
    "flat": rulfront.Backbone(
        "flat", lambda inputs: torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(5 * inputs, 8)), 8, window=5
    ),
    "thin": rulfront.Backbone("thin", lambda inputs: torch.nn.Linear(inputs, 8), 8),
}
MODELS = [f"{backbone}-{head}" for backbone in ("life", "window", *OWN_BACKBONES) for head in ("baseline", "survival")]

_TABLE = "--unit unit --time cycle --settings load,speed --ignore note --trust sensor_1 --cap 125"
_TRAINING = "--methods baseline,survival --seeds 3 --epochs 1 --backbone life --workers 0 --device cpu"
_SCORING = "--split test --cap 120 --nasa-early 12 --nasa-late 9 --compare baseline,survival --ref 90,1e9"
# In order: later lines read what earlier ones wrote. Those with --json are the keys of json-keys.json.
COMMANDS = [
    "--version",
    f"check fleet.csv {_TABLE} --event failed --test test.csv --test-rul left --json",
    "check fleet.csv --all-failed --ignore failed",
    "check fleet.csv --fails-when sensor_1>1e6 --ignore failed",
    "check test.csv --rul left",
    "check readings.csv --events log.csv --day-first",
    "check readings.csv --events log.csv --month-first",
    f"run fleet.csv -o study {_TABLE} {_TRAINING} --event failed --test test.csv --test-rul left --rmse-weight 0.5",
    f"run readings.csv --output logged --events log.csv --day-first {_TRAINING}",
    f"front study {_SCORING} --rmse-weight 0.3 --json",
    "front study --split validation --late-cost 5 --early-cost 1",
    "front measured --mean-of FD002,FD004 --regime truck",
    "front book --objective rmse:min --objective nasa:min --json",
    f"report study -o page.html {_SCORING} --rmse-weight 0.3",
    "report book --output book.html --figures figures --objective rmse:min --objective nasa:min --regime airliner",
    "report measured --mean-of FD002,FD004 --late-cost 5 --early-cost 1",
    "place --rmse 8 --nasa 200 --cap 125 --json",
    "place study --method survival --against measured --dataset FD001",
    "select study -o model --rmse-weight 1 --json",
    "select study -o model --late-cost 5 --early-cost 1",
    "select study --output model --dataset fleet --method survival:0.9 --failure-cost 9 --replacement-cost 1 "
    "--lead-time 2 --json",
    "select logged -o logged-model",
    "predict model test.csv -o work.csv --history --horizon 20 --level 0.8",
    "predict logged-model readings.csv --output logged.csv --events log.csv",
    "export model -o model.onnx --level 0.8",
]


def key_paths(content, prefix=""):
    """Every path to a key in a JSON value. A list stands for its items."""
    if isinstance(content, list):
        return set().union(*(key_paths(item, prefix) for item in content))
    if not isinstance(content, dict):
        return set()
    paths = {f"{prefix}/{key}" for key in content}
    return paths.union(*(key_paths(value, f"{prefix}/{key}") for key, value in content.items()))


def write_inputs(folder):
    """The files that COMMANDS read."""
    for name in ("fleet.csv", "test.csv", "plant/readings.csv", "plant/log.csv"):
        (folder / Path(name).name).write_bytes((FIXTURES / name).read_bytes())
