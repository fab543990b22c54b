"""Learning problems whose risks can be worked out exactly."""
