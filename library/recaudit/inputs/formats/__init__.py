"""Opens a file or an object, whatever its format, as a table or an array."""
