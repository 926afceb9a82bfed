"""An MCP server with one tool, which shows its arguments as a form and returns the user's action."""

import json
import sys


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


for request in map(json.loads, sys.stdin):
    method, number, parameters = request.get("method"), request.get("id"), request.get("params")
    if method == "initialize":
        about = {"serverInfo": {"name": "forms", "version": "1"}, "capabilities": {"tools": {}}}
        send(id=number, result={"protocolVersion": parameters["protocolVersion"], **about})
    elif method == "tools/list":
        send(id=number, result={"tools": [{"name": "ask", "inputSchema": {"type": "object"}}]})
    elif method == "tools/call":
        send(id=f"for {json.dumps(number)}", method="elicitation/create", params=parameters["arguments"])
    elif method is None:
        text = f"The form ended with {request['result']['action']}."
        send(id=json.loads(number[4:]), result={"content": [{"type": "text", "text": text}]})
    elif number is not None:
        send(id=number, error={"code": -32601, "message": "unknown method"})
