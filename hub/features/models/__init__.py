"""Choosing a model from the phone, and what is known about the models on offer."""
