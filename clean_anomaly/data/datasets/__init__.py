"""A reader for each dataset layout. Each returns a `Catalog` and opens no video."""
