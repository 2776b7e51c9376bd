"""Plain value types that every other layer uses: dtypes, shapes, the device and errors."""
