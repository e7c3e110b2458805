"""The count types, and everything that is a function of counts: formulas, reports, intervals and files."""
