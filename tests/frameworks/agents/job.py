"""What a test asks of a scripted agent, and the one tool that the agents have."""

import json
import os
import signal
import sqlite3
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import SecretStr

from askwire._client.calls import Calls
from askwire.integrations import approval

PAUSED = {"paused": True}


@dataclass
class Job:
    folder: str
    result: str
    # The arguments of the calls that the model makes in each of its turns, before it says "done".
    turns: list[list[dict]]
    target: str
    options: dict = field(default_factory=dict)
    # Go on from the state that an earlier job left in the folder.
    resume: bool = False
    env: dict = field(default_factory=dict)
    fault: str | None = None
    # Code from the manual, which builds the agent in place of the framework's module here.
    example: str | None = None
    # Run inside `approval.run()`.
    in_block: bool = False
    # Give the tool's password the type `SecretStr`.
    typed_secret: bool = False

    @property
    def state(self):
        return Path(self.folder, "state")

    def database(self):
        """Return a connection that is closed when the job ends, which leaves all of its data in one file."""
        return self._closing.enter_context(closing(sqlite3.connect(self.state, check_same_thread=False)))

    def prepare(self):
        self._closing = ExitStack()
        os.chdir(self.folder)
        os.environ.update(self.env)
        if self.in_block:
            self._closing.enter_context(approval.run())
        if self.typed_secret:
            drop_table.__annotations__["password"] = SecretStr
        redeem = Calls.redeem

        def faulty(*args, **kwargs):
            if self.fault == "bug":
                raise ZeroDivisionError
            redeem(*args, **kwargs)
            os.kill(os.getpid(), signal.SIGKILL)

        if self.fault:
            Calls.redeem = faulty

    def calls_after(self, results):
        """The model's next calls as (id, arguments), after this many results. Ids repeat across runs."""
        made = 0
        for turn in self.turns:
            if made == results:
                return [(f"call_{made + index}", arguments) for index, arguments in enumerate(turn)]
            made += len(turn)
        return []

    def from_example(self, name, **given):
        namespace = {"drop_table": drop_table, **given}
        exec(self.example, namespace)
        return namespace[name]

    def finish(self, result):
        self._closing.close()
        Path(f"{self.result}.part").write_text(json.dumps(result))
        Path(f"{self.result}.part").rename(self.result)


def drop_table(name: str, cascade: bool = False, password: str = "") -> str:
    """Drop a table."""
    if isinstance(password, SecretStr):
        password = password.get_secret_value()
    with Path("ran").open("a") as ran:
        ran.write(json.dumps({"name": name, "cascade": cascade, "password": password}) + "\n")
    return f"dropped {name}"


def told(results):
    """The job's result, from what the model was given for each call."""
    return {"told": [str(result) for result in results]}
