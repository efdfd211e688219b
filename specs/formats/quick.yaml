version: 1
name: quick
description: Common ground, the main worry and a path, from one round.
instruction: Be brief, and use the members' own words.
sections:
  - id: common-ground
    title: Common ground
    kind: list
    max_items: 2
    cite: true
    role: agreement
    instruction: A reason that two or more members gave, in their words. Leave it empty if there is none.
  - id: main-worry
    title: Main worry
    kind: text
    cite: true
    role: dissent
    instruction: The biggest worry that a member raised, in one sentence of their words.
  - id: needs-more-debate
    title: Worth a full council?
    kind: text
    opens_with: [Yes, No]
    instruction: Yes or no, and why, in one sentence. Yes if the members disagree or the choice is hard to undo.
  - id: recommended-path
    title: Recommended path
    kind: text
    role: recommendation
    instruction: What to do, and the members' reasons for it.
  - id: key-tradeoffs
    title: Key tradeoffs
    kind: list
    max_items: 3
    instruction: Each says what this path gains, but what it costs.
  - id: open-questions
    title: Open questions
    kind: list
    max_items: 3
    instruction: Questions whose answers could change the decision.
  - id: next-action
    title: Next action
    kind: text
    role: next-action
    instruction: One concrete step to take first. Start with a verb.
