"""The contract holds in Telegram groups with privacy mode on, which is the default for a real bot."""

import pytest

from tests.asks import test_approvals, test_matching, test_outcomes
from tests.asks.platforms import PLATFORMS

TELEGRAM = next(platform for platform in PLATFORMS if platform.name == "telegram")

config = test_approvals.config


@pytest.mark.parametrize(
    "contract",
    [
        test_outcomes.test_a_reply_reaches_the_caller_and_closes_the_question,
        test_matching.test_an_answer_settles_only_its_own_ask,
        test_matching.test_an_answer_that_beats_the_post_call_counts,
        test_matching.test_only_responders_can_answer,
        test_approvals.test_only_the_approve_button_approves,
        test_approvals.test_a_quorum_needs_different_people_who_are_named_and_not_excluded,
    ],
)
def test_with_privacy_mode_on(scene, monkeypatch, contract):
    monkeypatch.setattr(scene.chats.telegram, "privacy_mode", True)

    contract(scene, TELEGRAM)
