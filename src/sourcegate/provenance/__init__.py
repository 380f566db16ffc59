"""The Merkle log of every read and change."""
