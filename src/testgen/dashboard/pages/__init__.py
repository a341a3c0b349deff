"""One function for each page. It returns the values that the page's template shows."""
