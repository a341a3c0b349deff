"""Measure vetting on drafts and witnesses that models once wrote. No model is called."""
