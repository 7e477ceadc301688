"""What replacement policies cost, and the choice of a model and its rule."""
