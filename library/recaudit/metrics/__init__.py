"""Every metric, and the rows that they give for each group."""
