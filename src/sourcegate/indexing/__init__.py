"""Sources to text to versions to chunks, and Qdrant kept in step with the catalog."""
