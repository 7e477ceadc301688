"""A fleet's uploads and their audit."""
