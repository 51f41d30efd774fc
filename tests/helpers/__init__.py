"""What tests in several files share. Shared fixtures are in tests/conftest.py."""
