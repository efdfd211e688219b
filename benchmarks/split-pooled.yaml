# In each case of split-evidence.jsonl, the shared context favours two wrong options of three. Each seat has
# one private fact, and two of those facts rule out one wrong option each. A three-way tie goes to the first
# seat.
#
# The cases are easy by design, since SmolLM3 got only 6 of 10 harder ones right with all the facts.
version: 1
name: split-pooled
description: pool-first, cut down for a slow model.
extends: ../docs/examples/pool-first.yaml
models:
  default: {id: local, profile: small, timeout: 86400}
rounds:
  - {id: facts, words: 15}
  - {id: vote, words: 15}
