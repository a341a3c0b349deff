"""A configuration's values, and the changes to the one in force."""
