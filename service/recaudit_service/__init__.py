"""The HTTP API and the command line. Its modules are internal; the routes and commands are the interface."""
