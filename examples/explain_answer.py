"""Train AdaProp, predict a missing link, and draw the paths that lead to it."""

import pykeen_gnn

if __name__ == "__main__":
    run = pykeen_gnn.train("UMLS", "AdaProp", epochs=10, settings={"top_k": 10, "num_layers": 2})
    answers = pykeen_gnn.predict(run, head="virus", relation="causes", top=3)
    print(answers)

    triple = {"head": "virus", "relation": "causes", "tail": answers["tail"][0]}
    print(pykeen_gnn.explain(run, **triple, top=3, out="explanation.svg", overwrite=True))
