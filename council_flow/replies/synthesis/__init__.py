"""The chair's synthesis, and the checker and the judge that assess it."""
