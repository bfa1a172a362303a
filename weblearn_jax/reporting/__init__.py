"""Results to look at: plots for notebooks, and the page that `weblearn report` writes."""
