"""What `askwire local` remembers between runs, in a file that only its user can read."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import Field, ValidationError

from askwire._operator import tokens
from askwire._operator.errors import SetupError
from askwire._rules.model import Model


class Bot(Model):
    id: str
    # Each secret, by the name of the variable that gives it.
    secrets: dict[str, str] = Field(repr=False)
    # Kept with the secrets, so that they are never sent to another address by default.
    api_url: str
    home: str | None = None


class State(Model):
    token: str = Field(default_factory=tokens.new_secret, repr=False)
    port: int | None = Field(default=None, ge=1, le=65_535)
    bots: dict[str, Bot] = Field(default_factory=dict)


class StateFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.state = State.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            self.state = State()
        except ValidationError:
            raise SetupError(
                f"{path} is damaged, or is not a state file of `askwire local`. Move it away to start anew."
            ) from None

    def save(self, **changes: object) -> None:
        """Replace the file in one step. The new one is private from its first byte."""
        self.state = self.state.but(**changes)
        descriptor, draft = tempfile.mkstemp(dir=self.path.parent, prefix=f".{self.path.name}.")
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(self.state.model_dump_json(indent=2, exclude_none=True) + "\n")
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(self.path)

    def save_bot(self, platform: str, bot: Bot) -> None:
        self.save(bots={**self.state.bots, platform: bot})


@contextmanager
def locked(path: Path) -> Iterator[StateFile]:
    """Open the state file, unless another run is using it. The lock ends with the process."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with path.with_name(f"{path.name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(
                f"Another `askwire local` is running with {path}. Stop it, or give this one another --state."
            ) from None
        yield StateFile(path)
