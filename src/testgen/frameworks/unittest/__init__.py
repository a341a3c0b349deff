"""unittest behind the seam."""
