"""Decide which tests can be believed, with no model: evidence, questions, mutants and the suite.

`vet.vet_draft` is the story; `job` runs it for a task on disk. Import from the modules.
"""
