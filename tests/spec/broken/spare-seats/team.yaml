version: 1
personas:
  builder: {mission: Build it., grounded_in: [execution]}
  buyer: {mission: Pay for it.}
  tester: {mission: Break it.}
