"""Django's test runner behind the seam."""
