"""The meta-reasoner: what it is shown, what it is asked, and how much of its wish is granted."""
