"""Stand-in models, trained when only ratings are sent."""
