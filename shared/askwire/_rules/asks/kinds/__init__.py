"""The kinds of question. Each has one module, which says what it shows and what answers it."""

from askwire._rules.asks.ask import Ask
from askwire._rules.asks.kinds.approval import Approval
from askwire._rules.asks.kinds.base import Kind
from askwire._rules.asks.kinds.choice import Choice
from askwire._rules.asks.kinds.form import FormApproval, FormQuestion
from askwire._rules.asks.kinds.free_text import FreeText
from askwire._rules.asks.kinds.revocation import Revocation


def kind_of(ask: Ask) -> Kind:
    if ask.grant:
        return Revocation(ask, ask.grant)
    if ask.form:
        return (FormApproval if ask.approval else FormQuestion)(ask, ask.form)
    if ask.approval:
        return Approval(ask)
    return Choice(ask) if ask.choices else FreeText(ask)
