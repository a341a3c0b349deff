"""Small mistakes in Python source."""
