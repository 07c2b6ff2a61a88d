// The Lambda runtime brings the SDK. Elsewhere: npm install @aws-sdk/client-lambda
const { InvokeCommand, LambdaClient } = require("@aws-sdk/client-lambda");
const { setTimeout: sleep } = require("node:timers/promises");

const lambda = new LambdaClient({});

async function call(request) {
  const response = await lambda.send(
    new InvokeCommand({ FunctionName: process.env.ASKWIRE_API, Payload: JSON.stringify(request) }),
  );
  const result = JSON.parse(Buffer.from(response.Payload).toString());
  // A function's error still comes as HTTP 200.
  if (response.FunctionError) {
    throw Object.assign(new Error(result.errorMessage), { name: result.errorType });
  }
  return result;
}

// Every operation returns at once. Past the deadline, `get` never says "pending".
async function ask(request) {
  let standing = await call({ op: "ask", ...request });
  while (standing.status === "pending") {
    await sleep(Math.min(1, standing.remaining_s) * 1000);
    standing = await call({ op: "get", id: standing.id });
  }
  return standing;
}

// Event: {"target": "slack:#ops", "key": "rollout-412"}
exports.handler = (event, context) =>
  ask({
    target: event.target,
    text: "Which region goes first?",
    choices: ["eu", "us"],
    timeout_s: 50,
    // Lambda's own retries keep the request id. An invoker's retries don't, so it should give a key.
    key: event.key ?? context.awsRequestId,
  });
