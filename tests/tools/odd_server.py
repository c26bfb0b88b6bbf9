"""A stdio MCP server without the SDK, which would not let it list such schemas. `echo` returns its arguments."""

import json
import os
import sys

SCHEMAS = {
    "echo": {"type": "object"},
    "bare": {},
    "either": {"anyOf": [{"properties": {"id": {"type": "integer"}}}, {"properties": {"tags": {"type": "array"}}}]},
    "wrong_type": {"type": "object", "properties": {"a": {"type": "str"}}},
    "dangling": {"type": "object", "properties": {"a": {"$ref": "#/$defs/Gone"}}},
    "not_an_object": {"type": "string"},
}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "odd", "version": "1"},
    },
    "tools/list": {
        "tools": [{"name": name, "inputSchema": schema, "outputSchema": {}} for name, schema in SCHEMAS.items()]
    },
}

if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        result = request["params"]["arguments"] if request["method"] == "tools/call" else RESULTS.get(request["method"])
        if result and result.get("die"):
            sys.exit(f"{os.environ['ODD_TOKEN']} is no good in {os.getcwd()}")
        if "id" in request:
            answer = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
