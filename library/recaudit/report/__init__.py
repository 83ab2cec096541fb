"""What an audit says, and how it is judged and shown."""
