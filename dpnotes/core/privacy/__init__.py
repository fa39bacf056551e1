"""Noise, its price, and the guarantee that results. This folder knows no model.

Start at `mechanisms.py`, then `budget.py`, through which every sound method draws its noise. `cost.py` prices what a
budget recorded, with `accounting.py`. `dpsgd.py`, `local.py` and `thresholding.py` each add one kind of query.
`noise.py` has the samplers, and `guarantee.py` the statement that a fitted model carries.

Terms:

- A query's *sensitivity* is the most that its exact answer differs between neighbours: in the L1 norm for Laplace
  noise, and in the L2 norm for Gaussian.
- A *multiplier* is the noise's scale over that sensitivity. Laplace noise of multiplier m is (1 / m)-DP. Gaussian noise
  of multiplier m is μ-GDP with μ = 1 / m, and μ² adds up exactly over queries.
- A *share* is a query's part of a fit's ε, if the noise is Laplace, or of its μ², if it is Gaussian.
- A *plan* is a `Cost` that is fixed from public facts before any row is read. A *budget* holds a fit to its plan.
- A *pure* query needs no δ. A *failure δ* is the chance of an output that the rest of a cost does not cover.
- A *privacy curve* lists the further (ε, δ) pairs that the same noise meets.
- A guarantee's *standing* says who vouches for it, and its *trust* who sees the true rows: a curator (*central*), or
  nobody (*local*).
"""
