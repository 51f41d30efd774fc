"""The host's side of a backend: starting its process, sending it calls, surviving its failures."""
