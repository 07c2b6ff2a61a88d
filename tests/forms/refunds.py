"""The form that most tests use, and the chats that they ask in."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

PLATFORMS = ("slack", "telegram", "discord", "whatsapp")
GROUPS = ("slack:#ops", "telegram:-1002000", "discord")


class Refund(BaseModel):
    amount: float = Field(gt=0, le=500)
    reason: Literal["damaged", "late"]
    on: date


PROPOSED = Refund(amount=120, reason="late", on=date(2026, 12, 1))
FILLED = {"amount": "80", "reason": "late", "on": "2026-12-01"}


def newest_question(room, target):
    room.wait(5)
    return [each for each in room.posts(target) if "Approve" in each.buttons][-1]
