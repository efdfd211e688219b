version: 1
extends: engineering
pack: team.yaml
