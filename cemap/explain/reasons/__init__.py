"""Finding the reasons for an output among the mappers' answers, ranking them, and putting them in words."""
