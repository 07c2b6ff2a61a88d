"""The look-ups that an ask at a gate needs."""

from collections.abc import Collection

from askwire._channels.errors import Transient
from askwire._rules.asks import gates
from askwire._rules.asks.ask import Ask
from askwire._rules.asks.requests import Start
from askwire._rules.chats import policy
from askwire._rules.chats.chat import Failure
from askwire._rules.chats.people import Audience
from askwire._rules.config.config import Config
from askwire._rules.errors import Unavailable
from askwire._service.people import People
from askwire._service.targets import Targets


def narrowed(people: People, whole: Audience, request: Start, platforms: Collection[str]) -> Audience:
    """Return the gate's audience, limited to the request's own responders if it names any."""
    if request.responders is None:
        return whole
    return gates.narrowed(whole, people.audience(request.responders, (), quorum=1, platforms=platforms))


def apply_policies(targets: Targets, config: Config, ask: Ask, name: str) -> Ask:
    """Let the caller's send policies permit or refuse the gate as a whole, judged by its first chat.

    Applied to each chat, they would let a caller choose which of the gate's chats are asked.
    """
    if any(gates.denies(each, name) for each in (config.policy, *ask.policies)):
        denial = Failure(reason="policy", detail=policy.denial(f"gate:{name}"))
        return gates.refused(ask, denial, ask.created_at)
    if undecided := [each for each in ask.policies if not gates.allows(each, name)]:
        try:
            found = targets.resolve(ask.deliveries[0].route, undecided)
        except Transient as error:
            raise Unavailable(f"The gate's chat could not be looked up. {error}") from None
        if isinstance(found, Failure):
            return gates.refused(ask, found, ask.created_at)
    return ask.but(policies=())
