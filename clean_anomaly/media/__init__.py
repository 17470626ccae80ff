"""Finding, decoding and writing video."""
