"""One config serves a module's tests, and each test talks in chats of its own."""

from pathlib import Path

import pytest

from askwire._operator.stack import Stack
from askwire._store.journal import Journal
from askwire.sandbox._demo.scripted import ScriptedModel, best_match
from tests.cli.conftest import askwire, offline  # noqa: F401
from tests.conversations.scene import AGENTS


@pytest.fixture(scope="session")
def _agents_deployed(sandbox):
    sandbox.deploy(
        Path(__file__).with_name("app") / "template.yaml", {"Policy": sandbox.outputs["CallerPolicyArn"]}
    )


@pytest.fixture(scope="module")
def model_server():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def model(model_server):
    model_server.script = best_match
    model_server.requests.clear()
    return model_server


@pytest.fixture(scope="module")
def config():
    """Without a model. A module overrides it to have the router."""
    return {"agents": AGENTS}


@pytest.fixture(scope="module")
def box(sandbox, _agents_deployed, config):
    sandbox.reset()
    sandbox.configure(config)
    return sandbox


@pytest.fixture
def configure(box, config):
    """Replace sections of the config for one test."""
    yield lambda **sections: box.configure(config | sections)
    box.configure(config)


@pytest.fixture
def new_chat(box, chats):
    return lambda platform="telegram", direct=True: box.chat(chats.add_chat(platform, direct=direct))


@pytest.fixture
def chat(new_chat):
    return new_chat()


@pytest.fixture
def table(box):
    return Stack("askwire", box.session).table


@pytest.fixture
def journal(table):
    return Journal(table)
