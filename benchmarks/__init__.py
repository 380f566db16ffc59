"""Benchmarks. Each prints Markdown tables; docs/performance.md holds the current ones."""
