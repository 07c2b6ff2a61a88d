import pytest

from tests.gates import rig
from tests.reliability.play import Play


@pytest.fixture
def play():
    with Play() as playing:
        rig.configure(playing)
        yield playing
        playing.check_stack()


@pytest.fixture
def ci(play):
    return rig.client_of(play, "ci")


@pytest.fixture
def rival(play):
    return rig.client_of(play, "rival")
