"""What to ask a person, and how to read the answer."""
