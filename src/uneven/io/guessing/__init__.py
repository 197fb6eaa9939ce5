"""Proposing readings. One is taken unasked only where a tool or the columns' names give it."""
