"""Inputs that are varied from known ones, and what the witnesses give for them."""
