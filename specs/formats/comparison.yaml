version: 1
name: comparison
description: The option that scores best, what it gives up, and how firm the result is.
instruction: Take every figure from the count, and work none out yourself.
sections:
  - id: recommended-path
    title: Recommended path
    role: recommendation
    instruction: What to do, and the criteria on which it wins, in two or three sentences.
  - id: disputed-scores
    title: Disputed scores
    kind: list
    max_items: 2
    cite: true
    role: dissent
    instruction: The reason of a member whose scores differ from the rest. Leave it empty if nobody's do.
  - id: key-tradeoffs
    title: Key tradeoffs
    kind: list
    max_items: 2
    instruction: What the winning option gives up, in words and without scores.
  - id: next-action
    title: Next action
    role: next-action
    instruction: One concrete step to take first. Start with a verb.
