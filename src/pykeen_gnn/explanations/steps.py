"""Edges and paths, by label."""

import math
from typing import NamedTuple


class Step(NamedTuple):
    """One edge of a path."""

    source: str
    relation: str
    #: Whether the edge runs against its triple, which is then (target, relation, source).
    inverse: bool
    target: str
    #: The layer that followed the edge, counted from 1.
    layer: int
    #: The edge's strength in [0, 1], as the explanation's ``method`` defines it. Evidence from the graph has none.
    attention: float | None

    @property
    def name(self) -> str:
        """The relation, marked if it is inverse."""
        return f"{self.relation}⁻¹" if self.inverse else self.relation

    def format_edge(self) -> str:
        """Return the relation, and any strength."""
        return self.name if self.attention is None else f"{self.name} {self.attention:.2f}"


class Path(NamedTuple):
    """Edges from a query's entity to an answer."""

    steps: tuple[Step, ...]
    #: For evidence from the graph: the fraction of the entity pairs joined by such relations that have the query's
    #: relation in training, and the number of those that have it.
    confidence: float | None = None
    support: int | None = None

    @property
    def weight(self) -> float:
        """The confidence, or else the product of the edges' strengths."""
        return math.prod(step.attention or 0.0 for step in self.steps) if self.confidence is None else self.confidence

    def __str__(self) -> str:
        hops = (f" -[{step.format_edge()}]-> {step.target}" for step in self.steps)
        support = "" if self.support is None else f"  (support {self.support:,})"
        return f"{self.weight:.3f}  {self.steps[0].source}{''.join(hops)}{support}"
