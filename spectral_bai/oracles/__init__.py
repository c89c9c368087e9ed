"""Nature's side of the game: best responses, by cvxpy and by analysis."""
