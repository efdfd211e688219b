"""Compiling a spec and a topic into a frozen plan, and reading that plan's graph."""
