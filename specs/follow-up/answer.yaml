# The shape of `council ask` for a council that has `output.answer`. The last round takes its speaker, length and style
# from the round that gave the first answer.
version: 1
name: answer
description: Every seat answers a follow-up question, and whoever gave the answer gives a new one.
extends: ./ask.yaml
rounds:
  - id: answer
    title: Answer
    speakers: [chair]
    prompt: answer.j2
output: {answer: answer, prompt: null}
