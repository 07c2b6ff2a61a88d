"""The platform calls in one webhook share a time limit."""

from types import SimpleNamespace

import httpx
import pytest

from askwire._channels import http
from askwire._channels.errors import Ambiguous, ChannelError


def test_slow_calls_stop_within_the_budget_and_later_calls_are_not_limited(monkeypatch):
    clock = SimpleNamespace(now=0.0)

    def never_answer(request):
        timeouts = request.extensions["timeout"]
        clock.now += 2 * timeouts["connect"] + timeouts["read"]
        raise httpx.ReadTimeout("slow")

    def call():
        http.call("Chat", "POST", "http://127.0.0.1/", timeout_s=10)

    monkeypatch.setattr(http, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(http, "_client", lambda: httpx.Client(transport=httpx.MockTransport(never_answer)))

    with http.time_budget():
        for _ in range(20):
            with pytest.raises(ChannelError):
                call()
    assert clock.now == pytest.approx(http.WEBHOOK_BUDGET_S)

    with pytest.raises(Ambiguous):
        call()
    assert clock.now > 10
