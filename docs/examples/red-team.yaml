version: 1
name: red-team
description: A red team attacks a plan, a blue team defends it, and a judge who took no side decides.

options: [sound, needs fixes, unsound]

personas:
  red-attacker: {name: Red Attacker, mission: Find the way in that the plan's authors did not think of.}
  red-insider: {name: Red Insider, mission: Find what a careless or hostile employee could do to the plan.}
  blue-builder: {name: Blue Builder, mission: Defend the plan or name the smallest fix., grounded_in: [execution]}
  blue-operator: {name: Blue Operator, mission: Say how each attack would be noticed and stopped.}
  arbiter: {mission: Weigh each attack against its defence. You belong to neither team.}

rounds:
  - id: attack
    speakers: [red-attacker, red-insider]
    words: 120
    objective: Give your two most damaging attacks on the plan, step by step.
  - id: defence
    speakers: [blue-builder, blue-operator]
    words: 120
    must_cite: true
    objective: Answer each attack. Concede any that the plan does not stop.
  - id: ruling
    speakers: [arbiter]
    words: 150
    ballot: vote
    must_cite: true
    objective: Say which attacks survived their defence, and rule on the plan.

output: {chair: false}
