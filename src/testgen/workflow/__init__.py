"""Test and fix finished work, in the `.workflow/` folder that Claude-Code-Workflow also uses.

`planning.phases.test_gen` and `executing.execute.execute` are the two stories. `sessions` is the
folder on disk, and `testing` runs a project's tests whatever their framework.
"""
