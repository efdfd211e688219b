version: 1
extends: panel.yaml
on_failure: halt
