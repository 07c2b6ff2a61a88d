"""The HTTPS function: the API, for callers with a token."""

from typing import Any

import cold_start
from aws_lambda_powertools.utilities.typing import LambdaContext

from askwire._service.entry import http_api, wiring
from askwire._service.telemetry import logger


@cold_start.ends_here()
@logger.inject_lambda_context(clear_state=True, log_event=False)
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    return http_api.call(wiring.from_environment(), event)
