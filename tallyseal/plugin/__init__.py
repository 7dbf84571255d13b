"""Hermes adapter for tallyseal."""
