"""One function for each page. It reads the store, and returns the values that the page's template shows."""
