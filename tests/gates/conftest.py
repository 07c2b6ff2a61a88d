import pytest

from tests.gates import rig
from tests.reliability.play import Play
from tests.reliability.sim import timeline


@pytest.fixture
def play():
    with Play() as playing:
        rig.configure(playing)
        yield playing
        playing.errors.discard("RequestError")
        playing.check_stack()


@pytest.fixture
def skip_days(play):
    """Let days pass in one step. The simulator otherwise takes a run of over a week for an endless one."""

    def skip(days):
        play.time.run()
        patch = play.enter_context(pytest.MonkeyPatch.context())
        play.time.now += days * 86_400
        patch.setattr(timeline, "EPOCH", play.time.now)

    return skip


@pytest.fixture
def ci(play):
    return rig.client_of(play, "ci")


@pytest.fixture
def rival(play):
    return rig.client_of(play, "rival")
