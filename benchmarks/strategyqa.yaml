version: 1
name: strategyqa
description: Three seats vote blind, read each other, and vote again. Replies are short, to suit a slow model.
options: [yes, no]
models:
  # The long timeout lets the evaluation run at idle priority on a busy machine.
  default: {id: local:smollm3, timeout: 86400}
personas:
  scholar: {mission: Recall the fact that settles it.}
  reasoner: {mission: Work out what the facts imply., grounded_in: [execution]}
  sceptic: {mission: Doubt the obvious answer.}
rounds:
  - {id: opening, title: Answers, words: 20, ballot: vote, objective: Give your reason in one short sentence.}
  - id: final
    title: Final answers
    words: 20
    ballot: vote
    objective: Weigh the other answers, and give your reason in one short sentence.
output:
  sections:
    - {id: answer, title: Answer, kind: text, role: recommendation, instruction: One short sentence.}
