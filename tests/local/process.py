"""`askwire local` as a process, whose only way to the platforms is the stand-ins."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

from askwire import Client
from tests.support import WAIT_S, eventually

ASKWIRE = [sys.executable, "-m", "askwire"]


def without_aws(**variables):
    """The environment of someone who has never used AWS."""
    own = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "ASKWIRE_"))}
    return own | variables


def slack_tokens(chats):
    token = chats.credentials("slack")["token"]
    return {"ASKWIRE_SLACK_TOKEN": token, "ASKWIRE_SLACK_APP_TOKEN": chats.slack.app_token}


class Local:
    def __init__(self, process, log):
        self.process, self._log = process, log
        line = process.stdout.readline()
        self.ready = json.loads(line)
        assert "env" in self.ready, self.said
        self.env = self.ready["env"]
        self.client = Client(url=self.env["ASKWIRE_URL"], token=self.env["ASKWIRE_TOKEN"])

    @property
    def said(self):
        return self._log.read_text()

    def wait_for(self, text):
        eventually(lambda: text in self.said, timeout_s=WAIT_S)

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(WAIT_S)


@contextmanager
def local(chats, folder, *args, typed="", env=None):
    command = [*ASKWIRE, "local", "--json", "--state", folder / "local.json", *args]
    with (
        (log := folder / "stderr").open("w") as stderr,
        subprocess.Popen(
            command,
            env=without_aws(**chats.env(), **(env or {})),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        ) as process,
    ):
        try:
            process.stdin.write(typed)
            process.stdin.close()
            yield Local(process, log)
        finally:
            process.kill()
