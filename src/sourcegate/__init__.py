"""A permission-aware RAG gateway with provenance tracking."""
