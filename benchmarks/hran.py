"""HRAN beside the hardware floor: ``python benchmarks/hran.py [CASE ...]``."""

from functools import partial

import steps
from report import Case, main
from steps import QUERIES, Timing

DIMENSION = 200


def time_step(name: str, data: str, *, aggregator: str) -> Timing:
    """One layer, ConvD, 128 queries and all dropouts inside our loop."""
    dataset, model = steps.build_model(name, data, embedding_dim=DIMENSION, aggregator=aggregator, loss="BCEWithLogits")
    decoder = model.interaction
    convolution = (DIMENSION - decoder.kernel_width + 1) * decoder.relation_parameters
    per_query = convolution + decoder.linear.weight.numel() + model.num_entities * DIMENSION
    work = steps.count_step_work(
        multiplications=model.num_entities * DIMENSION**2 + QUERIES * per_query,
        edge_elements=2 * dataset.training.num_triples * DIMENSION,
        parameter_bytes=model.num_parameter_bytes,
    )
    return steps.time_loop_step(dataset, model), work


CASES = {
    aggregator: Case(partial(time_step, aggregator=aggregator)) for aggregator in ("sum", "max")
}  # the mean differs from the sum only in its weights

if __name__ == "__main__":
    main(__doc__, "HRAN", CASES)
