version: 1
name: decision-lens
description: Agreement, clashes and blind spots, then one recommendation and what would reverse it.
instruction: Weigh the arguments, not the number of members who made them. Do not smooth over a clash.
sections:
  - id: agreement
    title: Agreement
    kind: list
    max_items: 4
    cite: true
    role: agreement
    instruction: Points that two or more members made or accepted. Leave it empty if there are none.
  - id: clashes
    title: Clashes
    kind: list
    max_items: 4
    cite: true
    role: dissent
    instruction: Points on which members disagree. For each, give both sides and who holds them. Leave it empty if there are none.
  - id: blind-spots
    title: Blind spots
    kind: list
    max_items: 3
    instruction: Things that matter and that no member considered.
  - id: recommendation
    title: Recommendation
    kind: text
    role: recommendation
    instruction: What to do, in one sentence.
  - id: reversal
    title: What would reverse it
    kind: text
    instruction: The fact or event that would make this the wrong call.
  - id: next-step
    title: Next step
    kind: text
    role: next-action
    instruction: One concrete step to take first. Start with a verb.
