"""A platform may deliver an edit or a deletion before the message that it changes."""

import pytest

from tests.reliability.play import Play

CHANGES = {
    "edit": lambda message: message.edit("wait"),
    "delete": lambda message: message.delete(),
}


@pytest.mark.parametrize(
    ("platform", "change"),
    [
        ("slack", "edit"),
        ("slack", "delete"),
        ("telegram", "edit"),
        ("whatsapp", "edit"),
        ("whatsapp", "delete"),
    ],
)
def test_a_vote_that_was_taken_back_before_it_arrived_does_not_approve(platform, change):
    with Play() as play:
        story = play.ask(platform, approval=True)
        question = play.see(story)
        play.time.run(1)

        vote = question.reply("yes", send=False)
        CHANGES[change](vote.message)
        vote.send()
        assert not play.record(story).ended

        question.press("Approve")
        assert play.record(story).outcome.approved
