"""Models over HTTP: our server, and a client for any."""
