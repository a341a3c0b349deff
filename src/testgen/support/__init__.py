"""What any part may need: settings, errors, events, and reading and writing files."""
