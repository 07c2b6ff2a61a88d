"""The AWS clients of the stack's own functions."""

import os
from collections.abc import Callable
from typing import Any

import boto3
from botocore.config import Config

# Returns the client for a service's name.
Clients = Callable[[str], Any]

# botocore's defaults would wait a minute on a dead connection, far longer than a webhook may take.
_READ_TIMEOUT_S = 5


def new_client(service: str) -> Any:
    config = Config(
        connect_timeout=1,
        read_timeout=float(os.environ.get("ASKWIRE_AWS_TIMEOUT_S", _READ_TIMEOUT_S)),
        retries={"mode": "standard", "total_max_attempts": 3},
    )
    return boto3.client(service, config=config)
