"""Choosing between AWS credentials and the HTTPS API, from a client's arguments and the environment."""

import os
from typing import Any

from askwire._client.aws_transport import AwsTransport
from askwire._client.transport import Transport
from askwire._rules.errors import RequestError


def transport_for(
    *, stack: str | None, session: Any, caller: str | None, url: str | None, token: str | None
) -> Transport:
    """Return the transport that the arguments choose. The environment decides only if none does."""
    for_aws = [
        name for name, value in {"stack": stack, "session": session, "caller": caller}.items() if value
    ]
    for_https = url is not None or token is not None
    if for_aws and for_https:
        raise RequestError(
            f"{for_aws[0]}: is for AWS credentials. With url and token, leave it out: "
            "the URL names the stack, and the token names the caller."
        )
    # An empty argument is a mistake. It must not select another stack or identity.
    url = os.environ.get("ASKWIRE_URL", "").strip() if url is None else url
    token = os.environ.get("ASKWIRE_TOKEN", "").strip() if token is None else token
    if for_aws == ["caller"] and (url or token):
        raise RequestError(
            "caller: is for AWS credentials, but ASKWIRE_URL or ASKWIRE_TOKEN is set. Leave it out, since "
            "the token names the caller. To use AWS, unset them or name the stack."
        )
    if for_aws or not (for_https or url or token):
        return AwsTransport(stack, session, caller)
    if not url:
        raise RequestError("url: a token needs the HTTPS API's address. Pass url, or set ASKWIRE_URL.")
    if not token:
        raise RequestError("token: the HTTPS API needs one. Pass token, or set ASKWIRE_TOKEN.")
    # Imported here, so that callers on AWS do not load an HTTP library.
    from askwire._client.http_transport import HttpTransport

    return HttpTransport(url, token)
