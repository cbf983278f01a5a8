"""Sources, the input cache, the output folder and its run records. No Prefect."""
