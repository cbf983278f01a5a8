"""Thresholds from real footage, and from people's ratings."""
