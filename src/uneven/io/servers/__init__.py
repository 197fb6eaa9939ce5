"""Talking to annotation tools that run as servers."""
