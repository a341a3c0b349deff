"""Read any agent's transcript as one stream of events, in bounded memory."""
