"""What is asked: arms, graph, question and pieces. Input is validated here, once."""
