"""The plain records that every other package passes around. Importing them loads no library."""
