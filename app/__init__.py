"""The ways in: REST, command line and client."""
