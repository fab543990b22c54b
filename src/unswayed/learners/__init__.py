"""What is done with an oracle or a class of hypotheses."""
