"""The stored conversations."""

from collections.abc import Callable

from askwire._rules.conversations.conversation import Conversation
from askwire._store.compare_and_swap import swap
from askwire._store.table import Item, Table


class Conversations:
    def __init__(self, table: Table, keep_s: Callable[[], int]) -> None:
        self._table = table
        self._keep_s = keep_s

    def get(self, id: str) -> Conversation:
        """Return the conversation, or an empty one if none is stored."""
        item = self._table.get(f"conversation#{id}")
        return _conversation(item) if item else Conversation(id=id)

    def update(
        self, conversation: Conversation, rule: Callable[[Conversation], Conversation]
    ) -> Conversation:
        blank = Conversation(id=conversation.id)
        return swap(
            self._table, conversation, rule, to_item=self._item, from_item=_conversation, blank=blank
        )[0]

    def _item(self, conversation: Conversation) -> Item:
        return {
            "pk": f"conversation#{conversation.id}",
            "conversation": conversation.model_dump_json(exclude_none=True),
            "attention": "yes" if conversation.needs_starting or conversation.needs_waking else None,
            "expires_at": int(self._table.clock()) + self._keep_s(),
        }


def _conversation(item: Item) -> Conversation:
    return Conversation.model_validate_json(item["conversation"])
