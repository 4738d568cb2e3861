"""The class shares of a batch. docs/method.md explains the model."""
