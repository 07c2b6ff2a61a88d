"""Holds back the garbage collector from this import, which comes first, to the end of the first invocation.

Starting up makes about 100,000 objects that live for good. Walking them again and again would
take a seventh of a cold start's CPU time.
"""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

gc.disable()
# The layer has no plugins, and pydantic would read the metadata of every package to find that out.
os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "true")


@contextmanager
def ends_here() -> Iterator[None]:
    try:
        yield
    finally:
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
