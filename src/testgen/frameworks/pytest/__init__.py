"""pytest behind the seam."""
