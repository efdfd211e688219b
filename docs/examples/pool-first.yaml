# For seats that each know part of the facts. Nobody takes a side until everyone has said what they know.
# ../../benchmarks/README.md compares it with `full` on a real model.
version: 1
name: pool-first
description: The seats pool their private facts, and only then vote.

pack: plain
size: 3
options: auto

rounds:
  - id: facts
    title: What each seat knows
    words: 60
    style: short factual statements
    objective: >-
      Report every fact that only you were given, with its names and numbers exactly as they stand. If you were
      given none, say so. Do not weigh the options or recommend one yet.
  - id: vote
    title: Votes on all the facts
    words: 80
    ballot: vote
    objective: >-
      Treat the facts that the others reported as you do your own. Check each option against all of them, say
      which options they rule out, and then vote.

output: {chair: false}
