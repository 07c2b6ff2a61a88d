"""Who is calling the API function, as far as a key or a turn's secret proves it."""

from typing import TypeVar

from askwire._rules.asks.requests import Outgoing
from askwire._rules.chats.policy import Policy
from askwire._rules.config.config import Config
from askwire._rules.errors import RequestError
from askwire._rules.model import Model
from askwire._rules.parties import Party
from askwire._rules.queued_turn import FollowUpTurn, Principal, ToRouter

R = TypeVar("R", bound=Outgoing)


class Caller(Model):
    party: Party | None = None
    # The agent's own send policy, which it cannot leave out.
    policy: Policy | None = None
    # The rest is known only in a turn.
    principal: Principal | None = None
    then: FollowUpTurn | ToRouter | None = None

    def own(self, request: R) -> R:
        """Return the request with its turn's real origin, and without the turn's secret."""
        if self.principal is None:
            return request
        # The agent's name replaces the secret, so that an idempotency key matches in all of its turns.
        return request.but(origin=self.principal.origin, turn=self.principal.agent)

    def narrowing(self, request: Outgoing, config: Config) -> tuple[Policy, ...]:
        for pattern in (*request.policy.allow, *request.policy.deny) if request.policy else ():
            if mistake := config.pattern_mistake(pattern):
                raise RequestError(f"policy: {mistake}")
        return tuple(policy for policy in (self.policy, request.policy) if policy)
