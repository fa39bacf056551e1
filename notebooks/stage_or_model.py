# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Stage or model?
#
# **Is it the stage that matters, or the model that happens to be used there?**

# %% tags=["parameters", "remove-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
data = "adult,cifar100,dry-bean,bank"
cifar100 = ""  # for a computed profile, the path of each data set that you have
dry_bean = ""
bank = ""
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

from dpnotes.book import sections, stages
from dpnotes.book.profiles import results_for
from dpnotes.report import study_charts

files = {"cifar100": cifar100, "dry-bean": dry_bean, "bank": bank}
folders = [f"stages-{name}" for name in data.split(",")]
shown = results_for(
    folders,
    profile,
    classes=classes,
    methods=methods,
    epsilons=epsilons,
    repeats=repeats,
    seed=seed,
    files=files,
    out=out,
)

# %% tags=["remove-input"]
notebook.say(stages.answer(shown.of("sound")), shown.note)

# %% [markdown]
# The paper has a network at S1 and S2, and Naive Bayes at S1 and S3. When S3 wins, is that the stage or
# Naive Bayes? To find out, we put one model at all three stages, under one guarantee.
#
# Dry Bean and Bank are read as a user's tables would be, training on 80% of the rows. Their bounds were
# drafted from the data, and every method gets the same ones. No method's settings were chosen on them, or
# on CIFAR.
#
# ## One model, three stages
#
# - `s1-lr` trains logistic regression on rows drawn from the noisy reports.
# - `s2-lr` trains it by DP-SGD.
# - `s3-lr` finds the regularised optimum and adds noise to the weights. The optimiser's tolerance is inside
#   the sensitivity.

# %% tags=["hide-input"]
logistic = shown.table[shown.table["method"].str.endswith("-lr")]
if not logistic.empty:
    display(study_charts.utility_chart(logistic, panel="dataset"))

# %% [markdown]
# ## Local or central trust
#
# S1 by noisy reports is *local*: each row is private before it leaves its owner, and nobody need be
# trusted. S2 and S3 are *central*: a curator sees every row, and the noise is added once, to sums.
#
# `s1-synth` tells stage from trust. It too works on the input, but centrally: a curator measures each
# column against the label with noise, draws synthetic rows from those tables, and trains ordinary logistic
# regression on them.

# %% tags=["hide-input"]
inputs = shown.table[shown.table["method"].isin(["s1-lr", "s1-synth", "s2-lr"])]
if not inputs.empty:
    display(study_charts.utility_chart(inputs, panel="dataset"))

# %% [markdown]
# ## Every method
#
# Two more join here. `s3-rf` is a forest whose splits are drawn from the schema alone; each row goes to one
# tree, and every leaf's class counts get noise. `s2-nn-adaptive` moves its clipping norm towards the median
# gradient norm, as Andrew and others (2021) propose, and pays for that from its budget.

# %% tags=["hide-input"]
epsilon = study_charts.nearest_epsilon(shown.table)
notebook.say(f"Accuracy at ε = {epsilon:g}:")
sections.means_table(shown.table[shown.table["epsilon"] == epsilon], "accuracy", ["method"], "dataset")

# %% [markdown]
# ## Against the library that people use
#
# Our best sound method beside the better of diffprivlib's Naive Bayes and forest. Its logistic regression
# is left out, because in version 0.6.5 it is at chance on recent scikit-learn. "Given up" is accuracy below
# the best non-private model. We pick from ten methods and it from two, which favours us a little, so the
# table also shows one fixed choice, `s2-lr`.

# %% tags=["hide-input"]
notebook.table(stages.against_library(shown.table))
