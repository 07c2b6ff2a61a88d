"""One module for each Lambda function, and the wiring that builds their use cases."""
