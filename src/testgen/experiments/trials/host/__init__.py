"""The host's side of a trial. The lock and the verdict stay here, out of the agent's reach."""
