"""Write Python tests: the suite that is left of a draft, and the checks that vetting makes itself."""
