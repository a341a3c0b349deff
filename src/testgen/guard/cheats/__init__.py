"""Look for ways in which a change passes its tests without doing the work."""
