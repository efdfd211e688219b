version: 1
name: split-full
description: full, cut down for a slow model, with the seats, model and lengths of split-pooled.
extends: full
pack: plain
size: 3
models:
  default: {id: local, profile: small, timeout: 86400}
rounds:
  - {id: opening, words: 15}
  - {id: challenge, words: 15}
  - {id: final, words: 15}
output: {chair: false}
