"""A message's text as runs: pieces that each have one set of styles."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

# Only askwire's own lines are a `quote`. On Slack, that is the block below a divider.
Style = Literal["bold", "italic", "underline", "strike", "code", "pre", "heading", "quote", "small"]


class Run(NamedTuple):
    text: str
    styles: frozenset[Style] = frozenset()
    url: str | None = None


def text_of(runs: Iterable[Run]) -> str:
    return "".join(run.text for run in runs)


def styled(runs: Iterable[Run], *styles: Style) -> list[Run]:
    return [run._replace(styles=run.styles.union(styles)) for run in runs]


def as_lines(parts: Iterable[Sequence[Run]]) -> list[Run]:
    """Join the parts that have any text, with a line break between them."""
    return [run for part in parts if text_of(part) for run in (Run("\n"), *part)][1:]


def line_start(style: Style) -> Run:
    """Return the run for a mark such as "> ", which `with_line_styles` extends to the end of its line."""
    return Run("", frozenset([style]))


def with_line_styles(runs: Iterable[Run]) -> list[Run]:
    found: list[Run] = []
    current: frozenset[Style] = frozenset()
    for run in runs:
        if not run.text:
            current |= run.styles
            continue
        line, newline, rest = run.text.partition("\n") if current else (run.text, "", "")
        found += [run._replace(text=line, styles=run.styles | current), run._replace(text=newline + rest)]
        current = frozenset() if newline else current
    return [run for run in found if run.text]
