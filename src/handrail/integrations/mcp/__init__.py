"""The MCP proxy. It carries messages; every decision about a call is the gate's."""
