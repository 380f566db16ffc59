"""The requests and replies that every door shares."""
