"""Seeded strategies that damage good input, which gets deeper into a parser than noise does."""

import copy

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

ODD = [
    *(None, True, 0, -1, 1.5, 2**70, float("nan"), float("inf"), [], {}, [[]], [None], [{}], {"id": {}}),
    *(
        "",
        " ",
        "0",
        "-1",
        "*",
        ":",
        "\0",
        "\ud83d",
        "slack:\ud83d",
        "²",
        "٣",
        "🚀",
        "<|>",
        "x" * 3_000,
        "9" * 5_000,
    ),
]
odd_values = st.sampled_from(ODD) | st.text(max_size=12)


def seeded(examples):
    return settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=examples,
        suppress_health_check=list(HealthCheck),
    )


def paths(value, above=()):
    """The path to everything inside a JSON value."""
    inside = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in inside:
        yield (*above, key)
        yield from paths(child, (*above, key))


@st.composite
def damaged(draw, good, values=odd_values):
    """`good`, with up to three things in it replaced, removed or renamed."""
    whole = copy.deepcopy(good)
    for _ in range(draw(st.integers(1, 3))):
        if not (choices := list(paths(whole))):
            break
        *parents, key = draw(st.sampled_from(choices))
        holder = whole
        for parent in parents:
            holder = holder[parent]
        action = draw(st.sampled_from(["replace", "replace", "remove", "rename"]))
        if action == "replace":
            holder[key] = copy.deepcopy(draw(values))
        elif action == "rename" and isinstance(holder, dict):
            holder[str(draw(values))] = holder.pop(key)
        else:
            del holder[key]
    return whole
