"""What a network would say had a concept been otherwise, and whether an input is of the kind that it was studied on."""

from cemap.explain.reliance.stored import FILES, familiarity_of, response_of, response_taps, with_reliance

__all__ = ["FILES", "familiarity_of", "response_of", "response_taps", "with_reliance"]
