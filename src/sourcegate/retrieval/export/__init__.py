"""Writes the files that `encoder` and `reranker` run, and checks them against sentence-transformers' answers.

The default models need only their weights (`pinned`). Any other is read by sentence-transformers (`reference`).
"""
