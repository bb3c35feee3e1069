"""What a study's comparison shows: the searched mappers against the manual ones, and the paper's claims about them."""
