"""One fit of AIM, for `synthesis.py`. This file runs in an environment of its own, which has `smartnoise-synth`.

Usage: python aim.py IN.npz OUT.npz. The input holds `codes`, each column's number of `levels`, `epsilon` and `delta`.
"""

import sys
import time

import timing  # noqa: F401 (it holds libraries to one thread)

# isort: split
import numpy as np
from snsynth.aim import AIMSynthesizer
from snsynth.transform import BinTransformer, TableTransformer

given = np.load(sys.argv[1])
# The bins are public, so AIM spends nothing on finding them. Each holds one code.
bins = [BinTransformer(bins=levels, lower=-0.5, upper=levels - 0.5) for levels in given["levels"].tolist()]
started = time.process_time()
aim = AIMSynthesizer(epsilon=float(given["epsilon"]), delta=float(given["delta"]))
aim.fit([tuple(row) for row in given["codes"].tolist()], transformer=TableTransformer(bins))
codes = np.array(aim.sample(len(given["codes"])), dtype=float).round().astype(int)
np.savez(sys.argv[2], codes=codes, seconds=time.process_time() - started)
