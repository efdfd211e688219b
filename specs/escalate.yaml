version: 1
name: escalate
description: A blind vote, and the rest of a full council only when that vote is split.
extends: full
rounds:
  - {id: challenge, when: split}
  - {id: final, when: split}
