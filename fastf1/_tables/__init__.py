"""What the columns of a table hold: Arrow data, lists, numbers and labels, and the options that say so."""
