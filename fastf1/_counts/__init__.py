"""The count types, one a file, with their reports, their intervals and their saved format."""
