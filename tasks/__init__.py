"""The Prefect tasks, each from frozen values to a value. They run on threads, and hand CPU work to the workers."""
