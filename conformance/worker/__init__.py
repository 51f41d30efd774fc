"""The process in which a backend runs.

This package also runs in users' own environments. It keeps to Python 3.9, imports nothing but the
standard library, NumPy and the backend's library, and never sees the expected answer.
"""
