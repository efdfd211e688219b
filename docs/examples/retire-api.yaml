# One seat knows something that the others do not. ../transcript.md is a run of this council.
version: 1
name: retire-api
extends: full
pack: null
size: null
options: [retire it next month, wait six months]
personas:
  engineer: {mission: Get rid of old code as soon as it is safe to., grounded_in: [execution]}
  finance: {mission: Stop any cost that brings nothing in.}
  partners: {name: Partner manager, mission: Speak for the companies that call this API., context: [retire-api-contracts.md]}
rounds:
  - {id: opening, words: 40}
  - {id: challenge, words: 50}
  - {id: final, words: 50}
