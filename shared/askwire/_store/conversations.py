"""Conversations."""

from collections.abc import Callable

from askwire._rules.conversations.conversation import Conversation
from askwire._store.compare_and_swap import swap
from askwire._store.table import Item, Table


class Conversations:
    def __init__(self, table: Table, keep_s: Callable[[], int]) -> None:
        self._table = table
        self._keep_s = keep_s

    def get(self, id: str) -> Conversation:
        """One that is not stored is empty."""
        item = self._table.get(f"conversation#{id}")
        return _conversation(item) if item else Conversation(id=id)

    def update(self, talk: Conversation, rule: Callable[[Conversation], Conversation]) -> Conversation:
        blank = Conversation(id=talk.id)
        return swap(self._table, talk, rule, to_item=self._item, from_item=_conversation, blank=blank)[0]

    def _item(self, talk: Conversation) -> Item:
        return {
            "pk": f"conversation#{talk.id}",
            "conversation": talk.model_dump_json(exclude_none=True),
            "attention": "yes" if talk.needs_starting or talk.needs_waking else None,
            "expires_at": int(self._table.clock()) + self._keep_s(),
        }


def _conversation(item: Item) -> Conversation:
    return Conversation.model_validate_json(item["conversation"])
