"""Whether a challenger is better than the configuration in force."""
