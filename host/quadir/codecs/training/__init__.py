"""How `Quadir` finds its codebooks. docs/codecs.md explains the method."""
