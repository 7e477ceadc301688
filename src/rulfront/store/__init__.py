"""The study folder and its format. Nothing here imports torch."""
