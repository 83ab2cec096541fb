"""A report as one HTML file. Only `charts` imports Altair, and only when something is drawn."""
