version: 1
name: forecast
description: A panel forecasts alone, then revises against anonymous feedback until its votes stop moving.

inputs:
  horizon: {default: twelve months, description: The period that the forecast covers}

pack: strategy
size: 4
options: [unlikely, about even, likely]

rounds:
  - id: forecast
    prompt: prompts/forecast.j2
    objective: How likely is this within {{ inputs.horizon }}? Give the two facts that weigh most.
    words: 100
    ballot: vote
    anonymous: true
    sees: previous
    repeat: {default: 4, max: 6}
    until: stable

output:
  sections:
    - {id: forecast, title: Forecast, role: recommendation, cite: true, instruction: The panel's view and why.}
    - {id: outliers, title: Outliers, role: dissent, kind: list, cite: true, instruction: Views held to the end.}
    - {id: signposts, title: Signposts, kind: list, max_items: 3, instruction: Events that would move the forecast.}
