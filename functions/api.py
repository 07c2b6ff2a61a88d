"""The API function: what callers invoke."""

from typing import Any

import cold_start
from aws_lambda_powertools.utilities.typing import LambdaContext

from askwire._rules.asks import callers
from askwire._service.entry import api, wiring
from askwire._service.telemetry import logger


@cold_start.ends_here()
@logger.inject_lambda_context(clear_state=True, log_event=False)
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    return api.call(wiring.from_environment(), event, callers.named_in(context.invoked_function_arn))
