"""A module for each family of metrics. The registry loads them all."""
