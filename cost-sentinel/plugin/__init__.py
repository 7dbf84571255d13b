"""Hermes adapter for cost-sentinel."""
