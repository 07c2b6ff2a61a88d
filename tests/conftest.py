"""Fixtures for every test. Each test process starts at most one sandbox, and shares it."""

import gc
import os
from pathlib import Path

import pytest

from tests.manual.pages import snippet

pytest.register_assert_rewrite("tests.support")

OUTSIDE_DATA = Path(__file__).resolve().parents[2] / "shared"


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out tests that are slow or need a sandbox")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Apply --quick, and give one process all of a module's tests that need a stack."""
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if not _is_quick(item)])
        items[:] = filter(_is_quick, items)
    for item in items:
        if "sandbox" in item.fixturenames and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.module.__name__))
    # The shortest tests come last, so that the workers finish together.
    items.sort(key=lambda item: (not item.get_closest_marker("long"), not item.get_closest_marker("slow")))


def _is_quick(item):
    marks = {mark.name for mark in item.iter_markers()}
    # A group exists to share a sandbox or an emulator.
    return "sandbox" not in item.fixturenames and marks.isdisjoint({"slow", "long", "xdist_group"})


def pytest_collection_finish():
    # The tests import many large libraries, which every garbage collection would walk again.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def _no_real_aws():
    """A client that a test forgets to point at the sandbox finds no account, and a closed port."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "ASKWIRE_"))]:
            patch.delenv(name)
        for name, value in {
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            "SAM_CLI_TELEMETRY": "0",
            "DO_NOT_TRACK": "1",
        }.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="session")
def sandbox():
    """The process's sandbox, not reset. Tests take `box`; wider fixtures may deploy apps into this."""
    from askwire.sandbox import Sandbox

    with Sandbox(parameters={"HttpApi": "true"}) as running:
        yield running


@pytest.fixture(scope="session")
def operator_session(sandbox):
    """Holds only the policy that the manual gives an operator, so every test checks that too."""
    document = snippet("docs/reference/template.md", "cloudformation:DescribeStacks")
    policy = sandbox.session.client("iam").create_policy(PolicyName="guide", PolicyDocument=document)
    return sandbox._emulator.session_with(policy["Policy"]["Arn"], user="guide")


@pytest.fixture
def box(sandbox):
    """The sandbox with no open ask, the default config, and empty chats."""
    sandbox.reset()
    return sandbox


@pytest.fixture
def client(box):
    """A client that holds only the callers' policy."""
    return box.client()


@pytest.fixture
def chats(box):
    """The stand-ins themselves, for what the sandbox's public surface leaves out."""
    return box._chats


@pytest.fixture
def emulator(box):
    """The emulator itself: functions' logs, their AWS and IAM calls, faults and cold starts."""
    return box._emulator


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data beside the checkout."""
    if not OUTSIDE_DATA.is_dir():
        pytest.skip("needs the outside data in ../shared")
    return OUTSIDE_DATA
