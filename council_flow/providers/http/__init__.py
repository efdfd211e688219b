"""The providers that reach a model over HTTP."""
