# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # δ and accounting
#
# **How much accuracy hangs on δ, and on how the cost of training is added up?**

# %% tags=["parameters", "remove-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
epsilons = None  # None keeps the profile's own; otherwise a list, or text such as "1,10"
repeats = None
seed = 0
out = None  # where a computed profile keeps its studies; by default runs/PROFILE

# %% tags=["remove-cell"]
from dpnotes.report import notebook

notebook.begin()

from IPython.display import display

from dpnotes.book import deltas
from dpnotes.book.profiles import results_for

shown = results_for(deltas.FOLDERS, profile, epsilons=epsilons, repeats=repeats, seed=seed, out=out)

# %% tags=["remove-input"]
notebook.say(deltas.answer(shown.table), shown.note)

# %% [markdown]
# δ is the guarantee's allowance for failure. Gaussian noise cannot do without it. The paper's text claims δ = 0,
# and its code sets 10⁻¹⁰⁰; the usual choice is a little below one over the number of rows.
#
# DP-SGD takes hundreds of noisy steps, and an *accountant* adds up their cost. All four here are correct.
# They differ in how much they waste:
#
# - **plain** composition adds up each step's ε and δ;
# - **advanced** composition uses the fact that losses partly cancel, so ε grows with the square root of the
#   steps, though at a tiny δ its constant outweighs that gain;
# - **rdp** tracks moments of the privacy loss (Rényi DP);
# - **pld** tracks its whole distribution, and is nearly exact. It cannot price a δ below 10⁻¹².
#
# Each gets credit for sampling, which the paper's rule does not take. We train the same `s2-nn` on the
# synthetic data with 10 classes, and change only δ and the accountant.
#
# ## Utility

# %% tags=["hide-input"]
display(deltas.chart(shown, "accuracy"))

# %% [markdown]
# The accountant sets the noise multiplier: the noise's standard deviation, in units of the clipping norm.

# %% tags=["hide-input"]
notebook.table(deltas.multipliers(shown))

# %% [markdown]
# ## Leakage
#
# A looser accountant adds more noise than its ε needs. The model is then more private than it says, and
# less useful than it could be. The attack here is `yeom-mi`, a threshold on the loss.

# %% tags=["hide-input"]
display(deltas.chart(shown, "yeom_mi"))

# %% [markdown]
# A low line is no argument for a large δ. At δ = 10⁻³, a method could publish ten of these 10,000 rows
# outright and still meet its guarantee. Ours default to the smaller of 10⁻⁵ and 0.1 over the number of
# rows.
