"""Ask a model for assumptions, witnesses, a draft and reviews, and vet all that it says.

`pipeline.py` is the story for one file to write, and `repository/pipeline.py` for a change to a project.
Prompts are the template files in `prompts/`.
"""
