"""What runs when, and the Prefect server that it runs on."""
