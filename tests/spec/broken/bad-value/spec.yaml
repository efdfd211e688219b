version: 1
extends: full
on_failure: stop
quorum: 0
rounds:
  - {id: final, order: sequental, sees: opening}
  - {id: again, ballot: vote, repeat: 3, until: good}
