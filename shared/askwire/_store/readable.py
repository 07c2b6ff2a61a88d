"""Reading a list of items, so that one damaged item does not hide the others."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from askwire._store.table import Item

T = TypeVar("T")


def readable(items: Iterable[Item], parse: Callable[[Item], T]) -> Iterator[T]:
    """Parse each item, and skip with a warning any that cannot be parsed."""
    for item in items:
        try:
            yield parse(item)
        except (KeyError, TypeError, ValueError):
            kind = item["pk"].partition("#")[0]
            logging.getLogger("askwire").warning("Skipped a damaged %r item in the state table.", kind)
