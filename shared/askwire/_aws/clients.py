"""The AWS clients of the stack's own functions."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any

import botocore.session
from botocore.config import Config
from botocore.loaders import Loader

# Returns the client for a service's name.
Clients = Callable[[str], Any]

_SERVICES = ("dynamodb", "events", "lambda", "s3", "ssm", "stepfunctions")
# botocore's defaults would wait a minute on a dead connection, far longer than a webhook may take.
_READ_TIMEOUT_S = 5


def new_client(service: str) -> Any:
    config = Config(
        connect_timeout=1,
        read_timeout=float(os.environ.get("ASKWIRE_AWS_TIMEOUT_S", _READ_TIMEOUT_S)),
        retries={"mode": "standard", "total_max_attempts": 3},
    )
    return _session().create_client(service, config=config)


@cache
def _session() -> Any:
    # Not boto3's, which makes the same clients but imports S3's transfer manager and multiprocessing.
    session = botocore.session.get_session()
    session.register_component("data_loader", _Loader())
    return session


class _Loader(Loader):  # type: ignore[misc]
    def list_available_services(self, type_name: str) -> tuple[str, ...]:
        """Name the services, since botocore would search the folders of some 400 of them, twice."""
        return _SERVICES
