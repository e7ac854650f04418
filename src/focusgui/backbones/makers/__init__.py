"""Families that run their makers' own code."""
