"""Decide which tests can be believed, with no model: evidence, questions, mutants and the suite.

`engine.vet_draft` is the story; `job` places it in a task's life. Import from the modules.
"""
