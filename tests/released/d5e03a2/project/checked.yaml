version: 1
description: The chair lists the options, and a judge and a checker read its synthesis.
context: [docs/incidents.md]
options: auto
personas: {ann: {}, bob: {}, cy: {}}
rounds:
  - {id: opening, ballot: vote, words: 20}
output:
  sections:
    - {id: answer, role: recommendation, cite: true}
    - {id: next, role: next-action}
  judge: default
  checker: default
