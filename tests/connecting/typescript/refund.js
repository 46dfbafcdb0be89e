// Proposes a refund with an official TypeScript client, and waits for its result. It prints a line of
// JSON while the refund waits, and another at the end. Usage: node refund.js URL v1|v2|tasks ARGUMENTS
import * as v2 from "@modelcontextprotocol/client";
import { createTaskSessionFromClient, resultFromTaskOutcome } from "@modelcontextprotocol/ext-tasks/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [address, way, refund] = process.argv.slice(2);
const headers = { Authorization: `Bearer ${process.env.KEY}` };
const clientInfo = { name: "refund", version: "1" };
const print = (value) => console.log(JSON.stringify(value));

const client =
  way === "v1" ? new Client(clientInfo) : new v2.Client(clientInfo, { versionNegotiation: { mode: "auto" } });
const Transport = way === "v1" ? StreamableHTTPClientTransport : v2.StreamableHTTPClientTransport;
const transport = new Transport(new URL(address), { requestInit: { headers } });
await client.connect(transport);
await client.listTools(); // from which it learns to check each result against its schema
const result = await (way === "tasks" ? asTask() : withStatusTool());
print({ revision: transport.protocolVersion, isError: result.isError, ...result.structuredContent });
await client.close();

async function withStatusTool() {
  const first = await client.callTool({ name: "issue_refund", arguments: JSON.parse(refund) });
  const { status, call_id } = first.structuredContent;
  print({ status, call_id });
  return client.callTool({ name: "countersign_status", arguments: { call_id, wait_seconds: 30 } });
}

async function asTask() {
  const session = createTaskSessionFromClient(client, {
    endpointId: address,
    rawDispatch,
    v2RequestFraming: { protocolVersion: transport.protocolVersion, clientInfo, clientCapabilities: {} },
  });
  const execution = await session.callTool("issue_refund", JSON.parse(refund));
  print({ status: execution.kind, call_id: execution.handle.taskId });
  const { outcome } = await execution.settle();
  await session.close();
  return resultFromTaskOutcome(outcome);
}

// The tasks package leaves sending its own requests to its host.
async function rawDispatch({ method, params }) {
  const reply = await fetch(address, {
    method: "POST",
    headers: {
      ...headers,
      Accept: "application/json, text/event-stream",
      "Content-Type": "application/json",
      "MCP-Protocol-Version": transport.protocolVersion,
      "Mcp-Method": method,
      "Mcp-Name": params.name ?? params.taskId,
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
  });
  const { result, error } = await reply.json();
  return error ? { kind: "error", error } : { kind: "result", result };
}
