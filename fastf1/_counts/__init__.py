"""The count types, one a folder, with their reports, their intervals and their saved format."""
