"""The Python API, on which the command and the MCP server are built. `council_flow` exports its names.

A function imports what it needs when it is called, so that `status` or a dry run does not load the runner.
"""
