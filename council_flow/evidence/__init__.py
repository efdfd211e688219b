"""Checking that what a text cites was really said."""
