version: 1
name: estimate
description: A number with its range, what drives it, and what would narrow it.
instruction: Take every figure from the count or from a member's message, and work none out yourself.
sections:
  - id: estimate
    title: Estimate
    role: recommendation
    instruction: The median and its likely range, and the main reason for it, in two sentences.
  - id: drivers
    title: What drives it
    kind: list
    max_items: 3
    cite: true
    instruction: An assumption on which the members' estimates rest, in their words.
  - id: outliers
    title: Where the panel differs
    kind: list
    max_items: 2
    cite: true
    role: dissent
    instruction: A member's reason for staying far from the median. Leave it empty if nobody did.
  - id: next-action
    title: Next action
    role: next-action
    instruction: The one measurement that would narrow the range most. Start with a verb.
