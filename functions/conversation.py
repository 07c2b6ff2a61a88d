"""The conversation function: the steps of a conversation's execution, and the router."""

from typing import Any

import cold_start
from aws_lambda_powertools.utilities.typing import LambdaContext

from askwire._service.entry import wiring
from askwire._service.telemetry import logger, without_details


@cold_start.ends_here()
@logger.inject_lambda_context(clear_state=True, log_event=False)
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any] | None:
    with without_details():
        return wiring.from_environment().conversation_execution.run(event)
