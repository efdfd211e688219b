version: 1
name: verified
description: Keeps the recommendation, the backed agreement, the dissent and the next checks apart.
instruction: >-
  Keep what was shown apart from what was only said.
  Being outnumbered does not make a view wrong.
sections:
  - id: recommendation
    title: Recommendation
    kind: text
    role: recommendation
    instruction: What to do and why.
  - id: agreement
    title: Evidence-backed agreement
    kind: list
    cite: true
    role: agreement
    instruction: >-
      Points that two or more members accept, each with the words of a source that backs it, if one does.
      Leave it empty if there are none.
  - id: dissent
    title: Unresolved dissent
    kind: list
    cite: true
    role: dissent
    instruction: Objections that were not answered, and who holds them. Leave it empty if there are none.
  - id: next-checks
    title: Next checks
    kind: list
    role: next-action
    instruction: Concrete checks that would settle what is still open. Start each with a verb.
