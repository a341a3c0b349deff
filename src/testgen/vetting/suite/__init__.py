"""Which tests the suite keeps, and the files that they go in."""
