"""What is done with a language model, if the administrator has named one. No search depends on it."""
