"""Parts of a large audit that any worker may take."""
