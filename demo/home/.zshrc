# Sample data.
