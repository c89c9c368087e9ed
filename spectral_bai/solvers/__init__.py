"""The learner's side of the game: the outer maximisation over the weights."""
