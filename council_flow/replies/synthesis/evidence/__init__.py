"""Checking the claims of a synthesis against what was really said: their quotations and their figures."""
