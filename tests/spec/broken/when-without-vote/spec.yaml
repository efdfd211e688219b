version: 1
name: broken
extends: full
rounds:
  - {id: opening, when: split}
  - {id: cost, after: [], ballot: vote}
  - {id: joint, after: [final, cost], when: unanimous}
