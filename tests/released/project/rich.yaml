version: 1
description: Uses most of what a spec can say.
inputs:
  team: {default: payments, description: Who asks}
context: [facts.md]
options: auto
addons:
  terse: {name: Terse, instruction: Be brief.}
personas:
  ann:
    mission: Keep billing up.
    optimizes_for: uptime
    distrusts: estimates
    grounded_in: [risk]
    addons: [terse, devils-advocate]
    context: [private.md]
    model: flaky
  bob: {model: contrary}
  cy: {model: vague}
models:
  default: {id: "openai:m", price: &price {input: 1, output: 2}, params: {temperature: 0.5}, timeout: 60}
  flaky: {id: "openai:down", price: *price, fallback: [spare]}
  spare: {id: "anthropic:spare", price: *price, max_output_tokens: 900, context_window: 100000}
  contrary: {id: "openai:contrary", price: *price}
  vague: {id: "openai:vague", price: *price}
rounds:
  - {id: opening, ballot: vote, words: 20, objective: "Open for {{ inputs.team }}."}
  - {id: review, prompt: ranking, ballot: rank, anonymous: true, words: 20}
  - {id: final, prompt: prompts/turn.j2, ballot: vote, must_cite: true, words: 20, repeat: 3, until: stable}
output:
  sections:
    - {id: answer, role: recommendation, cite: true}
    - {id: doubts, role: dissent, kind: list, max_items: 1}
    - {id: next, role: next-action}
  template: prompts/report.j2
  judge: default
  min_score: 100
budget: {max_usd: 5}
