"""One fit of AIM, for `synthesis.py`. This file runs in an environment of its own, which has `smartnoise-synth`.

Usage: python aim.py IN.npz OUT.npz. The input holds `codes`, each column's number of `levels`, `epsilon` and `delta`.
"""

import sys
import time

import timing  # noqa: F401 (it holds libraries to one thread)

# isort: split
import numpy as np
from mbi import MarkovRandomField, junction_tree
from snsynth.aim import AIMSynthesizer
from snsynth.transform import BinTransformer, TableTransformer

given = np.load(sys.argv[1])
# The bins are public, so AIM spends nothing on finding them. Each holds one code.
bins = [BinTransformer(bins=levels, lower=-0.5, upper=levels - 0.5) for levels in given["levels"].tolist()]
started = time.process_time()
aim = AIMSynthesizer(epsilon=float(given["epsilon"]), delta=float(given["delta"]))
aim.fit([tuple(row) for row in given["codes"].tolist()], transformer=TableTransformer(bins))

# `aim.sample` would be unfair to it. In mbi 1.1.0, its rounding deals out each column's values in the rows' order,
# which ties unrelated columns together, and it conditions on too few columns where the graph has a cycle. So we draw
# each row independently, from the same model with its junction tree's cliques.
model = aim.synthesizer
tree, _ = junction_tree.make_junction_tree(model.domain, model.cliques)
potentials = model.potentials.expand(list(tree.nodes))
model = MarkovRandomField(potentials=potentials, marginals=model.marginals, total=model.total)
rows = model.synthetic_data(len(given["codes"]), method="sample").df[list(model.domain)]
np.savez(sys.argv[2], codes=rows.to_numpy(int), seconds=time.process_time() - started)
