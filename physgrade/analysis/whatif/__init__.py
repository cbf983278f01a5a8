"""What other thresholds would do to the stored scores."""
