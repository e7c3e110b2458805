"""What the tasks share. A task says which columns a count type reads, and counts a batch of them."""
