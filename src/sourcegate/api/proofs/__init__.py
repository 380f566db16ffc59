"""The formats of the log's proofs, and checking one offline."""
