"""The forms that people are filling in."""

from collections.abc import Callable

from askwire._rules.forms.draft import Draft
from askwire._store.compare_and_swap import swap
from askwire._store.table import Item, Table


class Drafts:
    def __init__(self, table: Table) -> None:
        self._table = table

    def get(self, id: str) -> Draft:
        """Return the draft, or an empty one if none is stored."""
        item = self._table.get(f"draft#{id}")
        return _draft(item) if item else Draft(id=id)

    def update(self, draft: Draft, rule: Callable[[Draft], Draft], *, expires_at: int) -> Draft:
        def to_item(draft: Draft) -> Item:
            return {"pk": f"draft#{draft.id}", "draft": draft.model_dump_json(), "expires_at": expires_at}

        return swap(self._table, draft, rule, to_item=to_item, from_item=_draft, blank=Draft(id=draft.id))[0]


def _draft(item: Item) -> Draft:
    return Draft.model_validate_json(item["draft"])
