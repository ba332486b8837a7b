"""From a model's scores to new facts, by id: the candidates, their probabilities, and the best answers and pairs.

A *role* is a directed relation seen from its answers: 2r is the tail of the relation r, and 2r + 1 its head.
"""
