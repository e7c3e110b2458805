"""Pairs predictions with the truth in another table: by position, or on ids and with an audit."""
