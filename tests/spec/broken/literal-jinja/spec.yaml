version: 1
extends: quick
inputs: {fact: {}}
personas:
  insider: {mission: "You know {{ inputs.fact }}"}
