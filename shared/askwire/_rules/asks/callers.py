"""Who is calling the API function, as far as IAM, a token, a key or a turn's secret proves it."""

from typing import TypeVar

from askwire._rules.asks.ask import Quota
from askwire._rules.asks.requests import Outgoing
from askwire._rules.chats.policy import Policy
from askwire._rules.config.config import Config
from askwire._rules.config.gates import CallerSettings
from askwire._rules.errors import RequestError
from askwire._rules.model import Model
from askwire._rules.parties import Party
from askwire._rules.queued_turn import FollowUpTurn, Principal, ToRouter

R = TypeVar("R", bound=Outgoing)


def named_in(invoked_arn: str) -> str | None:
    """Return the caller whose alias of the API function was invoked. A version is no alias."""
    qualifier = "".join(invoked_arn.split(":")[7:])
    return None if qualifier in ("", "$LATEST") or qualifier.isdecimal() else qualifier


def check_admitted(name: str | None, config: Config) -> None:
    """Refuse a named caller that is not in the config, and an unnamed one if the config says so."""
    if name is None and config.limits.named_callers_only:
        raise RequestError("caller: this stack serves only named callers. Set ASKWIRE_CALLER to your name.")
    if name is not None and name not in config.callers:
        raise RequestError(f"caller: {name!r} is not under [callers] in askwire.toml.")


class Caller(Model):
    # The name under [callers] that IAM or a token proved.
    name: str | None = None
    party: Party | None = None
    # The agent's own send policy, which it cannot leave out.
    policy: Policy | None = None
    # The rest is known only in a turn.
    principal: Principal | None = None
    then: FollowUpTurn | ToRouter | None = None

    def own(self, request: R) -> R:
        """Return the request with its caller's own key and its turn's origin, and without the secret."""
        if self.name and request.key:
            # No request's key can hold a NUL, so no other caller can spell this one.
            request = request.but(key=f"{self.name}\0{request.key}")
        if self.principal is None:
            return request
        # The agent's name replaces the secret, so that an idempotency key matches in all of its turns.
        return request.but(origin=self.principal.origin, turn=self.principal.agent)

    def narrowing(self, request: Outgoing, config: Config) -> tuple[Policy, ...]:
        for pattern in (*request.policy.allow, *request.policy.deny) if request.policy else ():
            if mistake := config.pattern_mistake(pattern):
                raise RequestError(f"policy: {mistake}")
        named = self.settings(config).policy
        return tuple(policy for policy in (named, self.policy, request.policy) if policy)

    def settings(self, config: Config) -> CallerSettings:
        if self.name is None:
            return CallerSettings()
        # The config may have changed since the call began.
        check_admitted(self.name, config)
        return config.callers[self.name]

    def quota(self, config: Config) -> Quota | None:
        if self.name:
            return Quota(holder=f"caller:{self.name}", max_open=self.settings(config).max_open)
        if self.party and config.limits.open_per_agent:
            return Quota(holder=self.party.id, max_open=config.limits.open_per_agent)
        return None
