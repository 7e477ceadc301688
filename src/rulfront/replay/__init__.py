"""Score work lists against what followed them."""
