"""What a round has much of. Some faults need several rare things at once, so rounds take turns."""

from typing import NamedTuple

from tests.reliability.people import moves


class Theme(NamedTuple):
    # These moves get half of all the weight.
    favourite_moves: tuple = ()
    quorums: tuple = (1, 1, 1, 2, 2, 3)
    # Slack and Telegram are where people can do the most.
    platforms: tuple = (*["slack"] * 4, *["telegram"] * 3, "discord", "whatsapp")
    # The chances of a stale entry in the config, and of each option.
    stale: float = 0.3
    responders: float = 0.2
    exclude: float = 0.2
    escalate: float = 0.2
    long_question: float = 0.15
    form: float = 0.1

    def pick_move(self, random):
        if self.favourite_moves and random.random() < 0.5:
            return random.choice(self.favourite_moves)
        return random.choices(list(moves.MOVES), moves.MOVES.values())[0]


THEMES = {
    "anything": Theme(),
    "thread talk": Theme((moves.say_yes_to_a_colleague,), quorums=(1, 1, 2), platforms=("slack",)),
    "objections": Theme((moves.type_no, moves.press_approve, moves.press_approve), quorums=(1, 2, 2)),
    "second thoughts": Theme(
        (moves.type_yes_and_edit_it, moves.type_yes_and_delete_it, moves.press_approve), quorums=(2,)
    ),
    "other people's words": Theme((*[moves.forward_a_yes] * 3, moves.say_yes_in_the_chat, moves.remark)),
    "stale config": Theme((moves.press_approve,), quorums=(1, 2), stale=1, exclude=0.6, escalate=0.5),
    "edited values": Theme(
        (moves.change_the_amount, moves.press_approve, moves.type_yes), quorums=(1, 2, 2), form=1
    ),
    "long questions": Theme(
        (moves.type_yes,), platforms=("telegram", "telegram", "whatsapp", "discord"), long_question=0.8
    ),
}


def theme_of(seed):
    return list(THEMES.values())[seed % len(THEMES)]
