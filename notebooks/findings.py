# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Where should the noise go?
#
# Differential privacy (DP) protects the people in a training table by adding noise: to the input (stage
# S1), during training (S2), or to the fitted parameters (S3). Zhao, Kaafar and Kourtellis compared the
# three in *Not one but many Tradeoffs* (2020). Their methods do not really share one guarantee, so this
# book runs their study twice: as published, and with *sound* methods, whose guarantees are equal and hold.
#
# The budget **ε** limits what a model can leak about one person: smaller is more private, and less accurate.
# A name such as `s3-nb` gives a stage and a model: `nb` is Naive Bayes, and `nn` a neural network. A *task*
# is one data set with one number of classes.

# %% tags=["parameters", "remove-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
classes = None  # None keeps the profile's own; otherwise a list, or text such as "2,10"
methods = None
epsilons = None
repeats = None
seed = 0
out = None  # where a computed profile keeps its studies; by default runs/PROFILE

# %% tags=["remove-cell"]
from dpnotes.report import notebook

notebook.begin()

from IPython.display import display

from dpnotes.book import findings
from dpnotes.book.profiles import GRID, results_for

shown = results_for(
    [*GRID, *findings.FOLDERS],
    profile,
    classes=classes,
    methods=methods,
    epsilons=epsilons,
    repeats=repeats,
    seed=seed,
    out=out,
)

# %% tags=["remove-input"]
notebook.say("\n".join(f"1. {sentence}" for sentence in findings.sentences(shown)))
if (chart := findings.headline_chart(shown.table)) is not None:
    display(chart)
notebook.say(shown.note)

# %% [markdown]
# ## Where to go next
#
# - New to DP? Start with the [primer](primer.ipynb).
# - Checking the paper? Read [the method](method.ipynb), then [the verdicts](verdicts.ipynb).
# - Choosing a method for a table of your own? [Run the study on it](own_table.ipynb), and release a model.
