"""How a model is asked for each thing: `capable` takes whole jobs, and `small` one short job a call."""
