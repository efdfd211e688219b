"""The chair's synthesis, and everything that assesses it.

`chair`, `checker` and `judge` are kinds of reply. `reading` turns the chair's reply into claims, which
`evidence` checks. Afterwards `sections`, `rulings`, `checks` and `score` work from a run's `Proceedings`.
"""
