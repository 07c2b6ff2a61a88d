"""The alarm and the task token of an execution, for asks and conversations alike."""

from askwire._rules.model import Model


class Alarm(Model):
    """When the execution will wake by itself, and when it decided so."""

    at: float
    set_at: float
