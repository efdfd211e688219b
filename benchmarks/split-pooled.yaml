version: 1
name: split-pooled
description: pool-first, cut down for a slow model.
extends: ../docs/examples/pool-first.yaml
models:
  default: {id: local, profile: small, timeout: 86400}
rounds:
  - {id: facts, words: 15}
  - {id: vote, words: 15}
