"""Changes to a model that make it fairer, each with its price."""
