"""Checks on methods: conformance.py tests the contract, and fit_checks.py finds a broken fitted model."""
