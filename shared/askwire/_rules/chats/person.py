"""A person in a chat, as callers see them."""

from askwire._rules.model import Model


class Person(Model):
    """Someone in a chat. `id`, such as `slack:U123`, identifies them; `name` is only for show."""

    id: str
    name: str
