"""The AWS clients of the stack's own functions."""

from collections.abc import Callable
from typing import Any

import boto3
from botocore.config import Config

# Returns the client for a service's name.
Clients = Callable[[str], Any]

# botocore's defaults would wait a minute on a dead connection, far longer than a webhook may take.
_CONFIG = Config(connect_timeout=1, read_timeout=5, retries={"mode": "standard", "total_max_attempts": 3})


def new_client(service: str) -> Any:
    return boto3.client(service, config=_CONFIG)
