"""The index as a collection on a Qdrant server, through qdrant-client."""
