"""A modal as its person sees it, in the same terms on Slack and Discord."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .webhooks import Webhook


def as_text(value: Any) -> str:
    """Return what a person would type for a value."""
    if isinstance(value, list | tuple | set | frozenset):
        return ", ".join(map(as_text, value))
    return "" if value is None else str(getattr(value, "value", value))


@dataclass
class Input:
    name: str
    label: str
    hint: str = ""
    required: bool = True
    multiline: bool = False
    max_chars: int = 4_000
    text: str = ""
    # For a menu: each option's label by its value, and the values that are picked.
    options: dict[str, str] = field(default_factory=dict)
    several: bool = False
    picked: list[str] = field(default_factory=list)
    error: str | None = None

    def fill(self, value: Any) -> None:
        """Type a value, or pick options by value or label. Sets `error` if the app would not allow it."""
        self.error = None
        if not self.options:
            self.text = as_text(value)
            return
        given = value if isinstance(value, list | tuple | set | frozenset) else [value]
        self.picked = []
        for name in filter(None, map(as_text, given)):
            keys = (
                [name]
                if name in self.options
                else [
                    key for key, label in self.options.items() if label.casefold() == name.strip().casefold()
                ]
            )
            self.picked += keys
            if not keys or (len(self.picked) > 1 and not self.several):
                self.error = (
                    f"The menu does not allow {name!r}. Pick from: {', '.join(self.options.values())}."
                )

    def refusal(self) -> str | None:
        """Why the app itself would not let the modal be submitted."""
        if self.required and not (self.text.strip() or self.picked):
            return "This is required."
        return f"Takes at most {self.max_chars} characters." if len(self.text) > self.max_chars else None


@dataclass(eq=False)
class Modal:
    """An open modal. `notice` is text that it shows, such as why it was not saved."""

    id: str
    title: str
    submit_label: str | None
    inputs: list[Input]
    # The message whose button opened it.
    message: Any
    # Builds the webhook for what the inputs hold.
    build: Callable[[Modal], Webhook] = field(repr=False)
    notice: str = ""
    open: bool = True

    @property
    def errors(self) -> dict[str, str]:
        return {each.name: each.error for each in self.inputs if each.error}

    def submit(self, values: Mapping[str, Any], *, send: bool = True) -> Webhook | None:
        """Change these inputs, and submit. Returns None if the app does not let it go: see `errors`."""
        if not self.open or self.submit_label is None:
            raise LookupError(f"The modal {self.title!r} is closed, or has nothing to submit.")
        if unknown := values.keys() - {each.name for each in self.inputs}:
            raise LookupError(f"The modal has no input {min(unknown)!r}.")
        for each in self.inputs:
            each.error = None
            if each.name in values:
                each.fill(values[each.name])
            each.error = each.error or each.refusal()
        return None if self.errors else self.build(self).start(send)

    def close(self) -> None:
        self.open = False
