"""What a benchmark reports, and the Markdown table that shows it."""

import statistics
from typing import NamedTuple

HEADER = "| Figure | askwire | Baseline | Target | Result |\n| --- | --- | --- | --- | --- |"


class Figure(NamedTuple):
    name: str
    value: str
    baseline: str = ""
    target: str = ""
    met: bool | None = None


def beside(name, seconds, baseline_s, baseline_name):
    value = f"{duration(seconds)}, {seconds / baseline_s:.2f} times"
    return Figure(name, value, f"{baseline_name}: {duration(baseline_s)}")


def at_most(times, name, seconds, baseline_s, baseline_name):
    figure = beside(name, seconds, baseline_s, baseline_name)
    return figure._replace(target=f"at most {times} times", met=seconds <= times * baseline_s)


def quicker(times, name, seconds, baseline_s, baseline_name):
    ratio = baseline_s / seconds
    value = f"{duration(seconds)}, {ratio:.1f} times quicker"
    return Figure(
        name, value, f"{baseline_name}: {duration(baseline_s)}", f"{times} times quicker", ratio >= times
    )


def duration(seconds):
    return f"{seconds * 1000:,.{0 if seconds >= 0.05 else 1}f} ms"


def p95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def row(figure):
    verdict = {True: "met", False: "**missed**", None: ""}[figure.met]
    return f"| {' | '.join((*figure[:4], verdict))} |"
