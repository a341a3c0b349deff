"""The draft, as it grows from round to round out of a model's pieces and ready-made tests."""
