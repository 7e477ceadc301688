"""What each built-in method is, in a line for an engineer."""

from rulfront.analysis.source import Source
from rulfront.study.lines import about_rule

_NETWORK = "a network that learns the life left and a health class together"
_KNOWN = {
    "baseline": f"{_NETWORK}, with equal weights on the two tasks",
    "single": "the same network as baseline, learning the life left alone. It shows what the second task adds",
    "amnl": f"{_NETWORK}, and counts errors near failure up to twice",
    "gaba": f"{_NETWORK}, and gives more weight to the task with the weaker pull",
    "grace": "gaba, with errors near failure counted up to twice",
    "dwa": f"{_NETWORK}, and gives more weight to the task that improves more slowly",
    "gradnorm": f"{_NETWORK}, with weights that make both tasks learn at one pace",
    "uncertainty": f"{_NETWORK}, and weighs each task by how well it can be learned",
    "pcgrad": f"{_NETWORK}, and drops the part of each task's pull that opposes the other",
    "cagrad": f"{_NETWORK}, and turns each step toward the task that is worse off",
    "v7": "amnl, with three times the weight on the life left",
    "hybrid": "a network that is trained on a mix of the squared error and the NASA score",
    "survival": "a network that gives the chance of each possible life left",
    "cnn": "a small convolutional network that reads only the latest 30 steps",
    "lstm": "a small recurrent network that reads only the latest 30 steps",
    "age": "a curve of past lifetimes. It reads no sensor",
    "weibull": "a curve of past lifetimes that shifts with each unit's settings",
    "trees": "boosted trees that give the chance of failing in each coming span of time",
    "forest": "an average of many decision trees on the sensors' levels and trends",
    "kernel": "a smooth regression on the sensors' levels and trends",
    "similarity": "a lookup of how long the most similar past units lasted",
    "degradation": "a projection of one signal to the level at which units fail",
    "wear": "a small regression on age, load, and a mix of the sensors that shows wear and cancels use",
    "blend": "a weighted mean of the other methods",
}


def what_it_is(source: Source, method: str) -> str | None:
    """None for a method of the user's own, whatever its name."""
    if method in source.ruled:
        return about_rule(method)
    entry = source.study.manifest.methods.get(method) if source.study else None
    if source.name in ("book", "measured") or (entry and not (entry.own or entry.has_own_code)):
        return _KNOWN.get(method.lower().split()[0].partition(":")[0].partition("+")[0])
    return None
