"""Requests, replies, errors and proofs. The Python client ships this folder as its own.

So it needs only Pydantic, and imports its own modules by relative names.
"""
