"""The Ax integration: a generation strategy whose only state is the experiment."""
