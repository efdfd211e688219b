"""The Jinja sandbox, and the variables that templates are given."""
