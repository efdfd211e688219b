version: 1
name: comparison
description: The option that scores best, what it gives up, and how firm the result is.
instruction: Take every figure from the count, and work none out yourself.
sections:
  - id: recommended-path
    title: Recommended path
    role: recommendation
    instruction: What to do, and the criteria on which it wins, in two or three sentences.
  - id: key-tradeoffs
    title: Key tradeoffs
    kind: list
    max_items: 2
    instruction: A criterion on which another option scores better, and what that costs.
  - id: disputed-scores
    title: Disputed scores
    kind: list
    max_items: 2
    cite: true
    role: dissent
    instruction: A member's reason for a score on which the members differ. Leave it empty if they do not.
  - id: next-action
    title: Next action
    role: next-action
    instruction: One concrete step to take first. Start with a verb.
