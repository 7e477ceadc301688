"""Read and write tables as people keep them."""
