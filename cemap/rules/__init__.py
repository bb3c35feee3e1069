"""Learning rules from a network's behaviour, for classifiers and agents alike.

`learning` joins a classifier's labels, some of which may be missing, into rules that may overlap and may leave an input
without a reason. `mining` must invent its conditions from a state's numbers, and parts the states so that exactly one
rule applies to each. Both give OWL axioms, which one reasoner and one audit then use.
"""
