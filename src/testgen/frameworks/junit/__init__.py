"""Any command that writes JUnit XML."""
