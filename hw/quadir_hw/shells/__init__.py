"""Wrappers that put any kernel on a standard bus."""
