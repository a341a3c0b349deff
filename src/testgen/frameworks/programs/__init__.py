"""What is the same for every framework that is a program of its own, started for each run and read by its report."""
