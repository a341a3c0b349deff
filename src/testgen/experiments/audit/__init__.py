"""Was the protocol followed? Findings from a transcript, by what the agent did and not by what it said."""
