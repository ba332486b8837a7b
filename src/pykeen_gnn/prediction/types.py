"""Which entities can fill a role."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
lazy from scipy import sparse
lazy from scipy.sparse.csgraph import connected_components

from .known import Ids, KnownFacts

#: With fewer facts, it may be chance that no entity links a role to the other types.
_MIN_FACTS = 20


class EntityTypes:
    """Given or inferred types. Entities that share a role belong to one inferred type, transitively.

    :param training: shape (n, 3). Only its entities are candidates, unless it is empty.
    :param validation: shape (m, 3). No restriction excludes one of its answers.
    :param entity_count: above every entity id
    :param declared: shape (k, 2), pairs of an entity and a type id. An entity without one has its inferred type.
    """

    def __init__(self, training: Ids, validation: Ids, entity_count: int, declared: Ids | None = None) -> None:
        self._training, self._declared = training, declared
        #: For each entity, whether the model has seen it in a triple. Otherwise its score is arbitrary.
        self.is_trained = np.full(entity_count, not len(training))
        self.is_trained[training[:, 0]] = self.is_trained[training[:, 2]] = True
        self.trained = self.is_trained.nonzero()[0]
        self._facts = KnownFacts(np.concatenate([training, validation]), entity_count)
        self._by_role: dict[int, Ids] = {}
        self._by_types: dict[tuple[object, ...], Ids] = {}

    @cached_property
    def inferred(self) -> NDArray[np.int32]:
        """Each entity's inferred type."""
        heads, relations, tails = self._training.T
        count = len(self.is_trained)
        size = count + 2 * (int(relations.max(initial=0)) + 1)
        ends = (np.concatenate([tails, heads]), count + np.concatenate([2 * relations, 2 * relations + 1]))
        links = sparse.coo_array((np.ones(2 * len(heads), bool), ends), shape=(size, size))
        return connected_components(links, directed=False)[1][:count]

    def get_candidates(self, role: int) -> Ids:
        """Return the sorted entities whose type fits a role."""
        if role not in self._by_role:
            answers = self._facts.get_role(role, with_mirrors=False).answers
            answers = answers[self.is_trained[answers]]
            inferred = np.unique(self.inferred[answers])
            inferred_type = int(inferred[0]) if len(inferred) == 1 and len(answers) >= _MIN_FACTS else None
            declared_types = (
                ()
                if self._declared is None
                else tuple(np.unique(self._declared[np.isin(self._declared[:, 0], answers), 1]))
            )
            key = (inferred_type, *declared_types)
            if key not in self._by_types:
                self._by_types[key] = self._select_entities(inferred_type, declared_types)
            self._by_role[role] = self._by_types[key]
        return self._by_role[role]

    def _select_entities(self, inferred_type: int | None, declared_types: tuple[int, ...]) -> Ids:
        is_fitting = np.ones_like(self.is_trained) if inferred_type is None else self.inferred == inferred_type
        if self._declared is not None and declared_types:
            entities, types = self._declared.T
            is_fitting[entities] = False
            is_fitting[entities[np.isin(types, declared_types)]] = True
        return (is_fitting & self.is_trained).nonzero()[0]

    def get_peers(self, entity: int) -> Ids:
        """Return the sorted entities that share a type with ``entity``."""
        declared_types = () if self._declared is None else tuple(self._declared[self._declared[:, 0] == entity, 1])
        return self._select_entities(int(self.inferred[entity]), declared_types)
