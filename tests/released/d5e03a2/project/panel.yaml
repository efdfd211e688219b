version: 1
personas: {ann: {}, bob: {}, cy: {}}
options: [ship, wait]
models:
  default: {id: "openai:m", price: {input: 1, output: 2}, concurrency: 1}
rounds:
  - {id: opening, ballot: vote, words: 20}
  - {id: reply, speakers: [ann, bob], must_cite: true, words: 20}
output:
  sections: [{id: answer, role: recommendation, cite: true}]
