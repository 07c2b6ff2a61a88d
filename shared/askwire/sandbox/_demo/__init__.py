"""The demo's example Lambda, deployed beside a sandbox's stack from the SAM app in `app/`."""

import json
import threading
from concurrent.futures import Future
from pathlib import Path

from botocore.config import Config

from askwire._rules.asks.outcomes import Outcome, Pending, parse_outcome
from askwire._rules.errors import AskwireError
from askwire.sandbox import Sandbox

TEMPLATE = Path(__file__).with_name("app") / "template.yaml"
LONGEST_INVOKE_S = 900


class ExampleLambda:
    def __init__(self, box: Sandbox) -> None:
        outputs = box.deploy(TEMPLATE, {name: box.outputs[name] for name in ("LayerArn", "CallerPolicyArn")})
        self._name = outputs["FunctionName"]
        patient = Config(read_timeout=LONGEST_INVOKE_S, retries={"total_max_attempts": 1})
        self._lambda = box.session.client("lambda", config=patient)

    def ask(self, target: str, text: str, timeout_s: float) -> Future[Outcome | Pending]:
        """Invoke it in the background."""
        result: Future[Outcome | Pending] = Future()

        def run() -> None:
            try:
                result.set_result(self._invoke({"target": target, "text": text, "timeout_s": timeout_s}))
            except Exception as error:
                result.set_exception(error)

        # No executor, whose threads would keep the process alive after Ctrl-C.
        threading.Thread(target=run, name="example-lambda", daemon=True).start()
        return result

    def _invoke(self, event: dict[str, object]) -> Outcome | Pending:
        response = self._lambda.invoke(FunctionName=self._name, Payload=json.dumps(event))
        returned = json.load(response["Payload"])
        if "FunctionError" in response:
            raise AskwireError(f"The example Lambda failed: {returned.get('errorMessage', returned)}")
        return parse_outcome(returned)
