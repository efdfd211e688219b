version: 1
extends: councils/vendor/platform/gate.yaml
