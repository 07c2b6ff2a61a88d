"""How a client chooses the HTTPS API, where it will send a token, and how it reads responses."""

import traceback
import warnings

import httpx
import pytest

from askwire import AsyncClient, Client, NotApproved, RequestError, Unavailable
from askwire._client.aws_transport import AwsTransport
from askwire._client.http_transport import HttpTransport
from askwire._client.transport import Retryable, Throttled
from askwire._client.waiting import Wait

URL, TOKEN, ID = "https://askwire.example/", "askwire_" + "5" * 64, "a" * 32
BOTH = {"ASKWIRE_URL": URL, "ASKWIRE_TOKEN": TOKEN}
PENDING = {"status": "pending", "id": ID, "deadline": "2030-01-01T00:00:00Z", "remaining_s": 600}


@pytest.fixture
def answering(monkeypatch):
    """Give every HTTP client of the test these responses in turn, and return the requests that it made."""

    def answering(*responses):
        requests, left, real = [], list(responses), httpx.Client

        def answer(request):
            requests.append(request)
            if isinstance(response := left.pop(0), Exception):
                raise response
            return response

        monkeypatch.setattr(httpx, "Client", lambda **_: real(transport=httpx.MockTransport(answer)))
        return requests

    return answering


def error(status, kind, message="Why."):
    return httpx.Response(status, json={"errorType": kind, "errorMessage": message})


@pytest.mark.parametrize("kind", [Client, AsyncClient])
@pytest.mark.parametrize(
    ("arguments", "variables", "expected"),
    [
        ({}, {}, AwsTransport),
        ({}, {"ASKWIRE_URL": " ", "ASKWIRE_TOKEN": ""}, AwsTransport),
        ({}, BOTH, HttpTransport),
        ({}, {**BOTH, "ASKWIRE_STACK": "prod", "ASKWIRE_CALLER": "ci"}, HttpTransport),
        ({}, {"ASKWIRE_URL": f'"{URL}"\r', "ASKWIRE_TOKEN": f"'{TOKEN}'\r\n"}, HttpTransport),
        ({"url": URL, "token": TOKEN}, {}, HttpTransport),
        ({"url": URL}, {"ASKWIRE_TOKEN": TOKEN}, HttpTransport),
        ({"stack": "prod"}, BOTH, AwsTransport),
        ({"stack": "prod", "caller": "ci"}, BOTH, AwsTransport),
        ({"caller": "ci"}, BOTH, "the token names the caller"),
        ({}, {"ASKWIRE_URL": URL}, "ASKWIRE_TOKEN"),
        ({}, {"ASKWIRE_TOKEN": TOKEN}, "ASKWIRE_URL"),
        ({"url": URL, "token": ""}, BOTH, "token: "),
        ({"url": URL, "token": TOKEN, "caller": "ci"}, {}, "caller: is for AWS credentials"),
    ],
)
def test_arguments_choose_the_transport_before_variables_do(
    kind, arguments, variables, expected, monkeypatch
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

    if isinstance(expected, str):
        with pytest.raises(RequestError, match=expected):
            kind(**arguments)
    else:
        assert isinstance(kind(**arguments)._calls.connection._transport, expected)


@pytest.mark.parametrize("url", ["http://127.0.0.1:8000/x/", "http://localhost:8000", "http://[::1]:8000/"])
def test_plain_http_is_allowed_to_loopback_and_ignores_proxies(url, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:9")

    assert not HttpTransport(url, TOKEN)._client().trust_env


@pytest.mark.parametrize(
    ("url", "token"),
    [
        ("http://askwire.example/", TOKEN),
        ("http://127.0.0.1.example/", TOKEN),
        ("http://localhost@askwire.example/", TOKEN),
        ("askwire.example", TOKEN),
        ("https://askwire.example:port", TOKEN),
        (f"{URL}?token={TOKEN}", TOKEN),
        (f"https://ci:{TOKEN}@askwire.example/", TOKEN),
        (TOKEN, URL),
        (URL, f"Bearer {TOKEN}"),
        (URL, f"{TOKEN}\nx: y"),
    ],
    ids=range(10),
)
def test_a_url_or_token_that_could_expose_the_token_is_refused_and_not_repeated(url, token):
    with pytest.raises(RequestError) as refused:
        Client(url=url, token=token)

    assert TOKEN not in str(refused.value)


@pytest.mark.parametrize(
    ("response", "raised"),
    [
        (error(400, "RequestError"), RequestError),
        (error(413, "RequestError"), RequestError),
        (httpx.Response(413, json={"Message": "Too large"}), RequestError),
        (error(409, "NotApproved", "used: Why."), NotApproved),
        (error(401, "Unauthorized"), Unavailable),
        (error(404, "RequestError"), Unavailable),
        (httpx.Response(403, json={"Message": "Forbidden"}), Unavailable),
        (httpx.Response(307, headers={"location": "https://elsewhere.example/"}), Unavailable),
        (httpx.Response(200, text="<html>Sign in</html>"), Unavailable),
        (httpx.Response(429, json={"Message": "Rate Exceeded."}), Throttled),
        (httpx.Response(502, text="Internal Server Error"), Retryable),
        (error(503, "Unavailable"), Retryable),
        (httpx.ReadTimeout(""), Retryable),
    ],
)
def test_each_failure_is_raised_as_its_kind_without_the_token(answering, response, raised):
    requests = answering(response)

    with pytest.raises(raised) as failure:
        HttpTransport(URL, TOKEN).call({"op": "get", "id": ID}, timeout_s=1)

    assert type(failure.value) is raised
    assert [(str(each.url), each.headers["authorization"]) for each in requests] == [(URL, f"Bearer {TOKEN}")]
    assert TOKEN not in "".join(traceback.format_exception(failure.value))


def test_a_wait_polls_more_slowly_than_on_the_table_and_never_mentions_the_table(answering, monkeypatch):
    answering(httpx.Response(200, json=PENDING), error(401, "Unauthorized"), error(401, "Unauthorized"))
    monkeypatch.setattr("time.monotonic", lambda: 100.0)
    wait = Wait(Client(url=URL, token=TOKEN)._calls.connection)
    wait.update(PENDING)

    assert wait.poll() == 0.25
    with warnings.catch_warnings(action="error"):
        assert wait.poll() == 0.5
