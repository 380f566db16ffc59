"""Text to vectors to ranked ids."""
