"""Thin Prefect tasks, and the Prefect-free work behind them."""
