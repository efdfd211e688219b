version: 1
extends: quick
models:
  default: {id: gemini-cli, reasoning: low}
