"""Board catalogue, synthesis flows and their report parsers."""
