# What `council eval` compares a council with. It seats one member for each of the council's calls, on that
# call's model and with the council's length target. The first member's ballot alone is the "one call".
# If the council's first vote is blind, its objective goes before the one below.
version: 1
name: vote
description: Neutral members vote once, without seeing each other. Nobody sums up.
pack: plain
size: 1
options: auto
rounds:
  - id: vote
    title: Your answer
    ballot: vote
    objective: |-
      Work out the answer from the facts given, and give your reasons.
      {% for name in inputs %}
      {{ name }}: {{ inputs[name] }}
      {% endfor %}
output: {format: prose, chair: false}
