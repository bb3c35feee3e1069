"""Learning rules from a network's behaviour, for classifiers and agents alike."""
