"""Many asks at once into a chat that takes about one post a second."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.reliability.play import Play
from tests.reliability.sim.faults import LATENCY_S

pytestmark = pytest.mark.slow

ASKS = 50
# Each ask is turned away once, and then comes back at a moment of its own. A few meet even so.
MOST_CALLS = 2.3 * ASKS


def posts(play, platform):
    return [call for call in play.chats.calls(platform) if "Question" in str(call.params)]


def burst(play, target, count, timeout_s):
    stories = [play.story(target, timeout_s=timeout_s) for _ in range(count)]
    for number, story in enumerate(stories):
        # Timers count whole seconds from wherever in a second they were set.
        play.time.at(play.time.now + number * 0.37 % 1, lambda s=story: play.time.spawn(s.start, play.client))
    return stories


@pytest.mark.parametrize(
    ("target", "within_s"),
    [("slack", 70), ("telegram", 70), ("telegram:-1002000", 170), ("discord", 70), ("whatsapp", 330)],
)
def test_a_burst_is_delivered_without_a_storm_or_a_sleep(target, within_s):
    with Play() as play:
        play.chats.rate_limits()
        stories = burst(play, target, ASKS, timeout_s=400)

        play.time.run(within_s)

        assert [len(story.questions(target)) for story in stories] == [1] * ASKS
        assert len(posts(play, target.partition(":")[0])) <= MOST_CALLS
        # All the time that functions ran for was spent in calls.
        running_s = sum(seconds for _, seconds in play.invocations)
        assert running_s == pytest.approx(len(play.door.calls) * 2 * LATENCY_S, abs=0.05)


def test_asks_that_cannot_make_their_deadline_say_so_and_hold_up_no_later_one():
    with Play() as play:
        play.chats.rate_limits()
        hurried = burst(play, "slack", ASKS, timeout_s=10)
        play.time.run(9)
        patient = burst(play, "slack", 5, timeout_s=120)

        play.time.run(15)

        assert all(story.questions("slack") for story in patient)
        assert len(posts(play, "slack")) <= 4 * ASKS
        play.check()
        outcomes = [play.record(story).outcome for story in hurried]
        assert {getattr(each, "reason", each.status) for each in outcomes} == {"timeout", "rate_limited"}


@pytest.mark.long
def test_a_burst_is_delivered_by_the_real_stack(box, client):
    chat = box.chat("slack")
    box.rate_limits()

    with ThreadPoolExecutor(10) as threads:
        list(threads.map(lambda number: client.start("slack", f"Question {number}?", 600), range(ASKS)))
    questions = {chat.next_message(timeout_s=120).text.partition("?")[0] for _ in range(ASKS)}

    assert questions == {f"Question {number}" for number in range(ASKS)}
    assert len(box.calls("slack", "chat.postMessage")) <= 3 * ASKS
