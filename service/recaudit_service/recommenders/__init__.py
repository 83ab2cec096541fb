"""The recommenders that can be trained, and the embeddings that they learn."""
