"""The rules and the record formats: arrays in, records out. No Prefect and no network."""
