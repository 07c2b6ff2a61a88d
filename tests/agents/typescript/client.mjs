// Answers one question as an agent, then asks a person for approval, and prints what it saw.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const { MCP_URL, AGENT_KEY, TARGET } = process.env;
const client = new Client({ name: "typescript", version: "1.0.0" });
const requestInit = { headers: { Authorization: `Bearer ${AGENT_KEY}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(MCP_URL), { requestInit }));

// Once the tools are listed, the SDK checks each result against its output schema.
const { tools } = await client.listTools();
const call = async (name, given) => (await client.callTool({ name, arguments: given })).structuredContent;

const { messages: [question] } = await call("wait_for_mail", {});
await call("send_message", { to: question.sender, body: "42", in_reply_to: question.id });
const approval = await call("request_approval", { target: TARGET, text: "Ship v42?", timeout_s: 600 });

console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), question, approval }));
await client.close();
