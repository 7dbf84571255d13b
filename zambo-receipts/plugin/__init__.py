"""Hermes adapter for zambo-receipts."""
