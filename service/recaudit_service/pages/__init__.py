"""Pages for people, behind a sign-in with an API key, and reports shared by link."""
