"""Score tests by the small mistakes in the code that they notice."""
