version: 1
extends: quick
models:
  default: {id: "openai:gpt-4o", price: {input: 0, output: 0}}
