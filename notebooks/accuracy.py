# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Accuracy loss on synthetic data
#
# **At what ε does each method learn, and does the number of classes move that point?**

# %% tags=["parameters", "remove-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
data = "synthetic"
path = ""  # the file, for data that needs one
classes = None  # None keeps the profile's own; otherwise a list, or text such as "2,10"
methods = None
epsilons = None
repeats = None
seed = 0
out = None  # where a computed profile keeps its studies; by default runs/PROFILE

# %% tags=["remove-cell"]
from dpnotes.report import notebook

notebook.begin()

import pandas as pd
from IPython.display import display

from dpnotes.book import findings, sections
from dpnotes.book.plans import CLASS_SIZED
from dpnotes.book.profiles import results_for

shown = results_for(
    [data],
    profile,
    classes=classes,
    methods=methods,
    epsilons=epsilons,
    repeats=repeats,
    seed=seed,
    files={data: path},
    out=out,
)
paper, sound = shown.of(*sections.PAPER_FAMILIES), shown.of(*sections.SOUND_FAMILIES)

# %% tags=["remove-input"]
notebook.say(
    "We ask at what ε a model is half way from guessing to its best. For the paper's Naive Bayes with S3 noise, that "
    f"is {sections.turn_range(paper, 'paper-s3-nb')}. For a sound one, it is {sections.turn_range(sound, 's3-nb')}. "
    f"With sound noise on the input, it is {sections.turn_range(sound, 's1-nb')}.",
    shown.note,
)

# %% [markdown]
# The synthetic data is 100,000 points spread evenly in a cube of 50 dimensions, labelled by k-means. The
# points never change, only the number of classes, so nothing else can explain a difference between lines.
#
# ## As published
#
# This is the paper's Figure 2. Read each panel from right to left: as ε shrinks, the noise grows, and the
# loss climbs from 0 to that of a blind guess. With more classes a guess is worse, so the curve ends higher.
# The question is *where* it climbs.

# %% tags=["hide-input"]
sections.curves_by_method(shown, paper)

# %% [markdown]
# Two of these panels show their method's flaw rather than its stage.
#
# `paper-s3-nb` sizes its noise for a mean over all rows. A class's mean is over that class's rows alone,
# and with *k* classes one row moves it about *k* times as far. The rule ignores that, so adding classes
# adds no noise.
#
# `paper-s2-nn` errs the other way. It adds up the cost of 100 epochs in the most cautious way there is, and
# so adds far more noise than its ε needs. The chapter on [δ and accounting](delta.ipynb) measures what that
# caution costs. Where its point is "none in range", the loss has not come down by the largest budget.
#
# ## One thing changed
#
# Is it really that rule which keeps S3's lines together? We run the paper's method again, and change only the
# divisor in its sensitivities, from the table's size to the class's. Its other flaws stay.

# %% tags=["hide-input"]
if data == "synthetic" and methods is None:
    corrected = results_for(
        ["class-size"], profile, classes=classes, epsilons=epsilons, repeats=repeats, seed=seed, out=out
    )
    chart = findings.headline_chart(pd.concat([paper, corrected.table]), ("paper-s3-nb", CLASS_SIZED))
    display("Neither curve turns within these budgets." if chart is None else chart)
else:
    notebook.say(sections.NOT_RUN)

# %% [markdown]
# ## With equal guarantees

# %% tags=["hide-input"]
sections.curves_by_method(shown, sound)

# %% [markdown]
# With a true guarantee, classes must matter. Ten times as many leave a tenth of the rows in each, while one
# row's influence, and so the noise, stays the same.
#
# Do not read the two figures as a race. The paper's S3 adds too little noise for its claim, but it also
# splits ε evenly over every mean and variance, each sized for the worst row, where ours clips whole rows
# and spends most of ε on the means. So a sound method can need a smaller ε all the same. What the flaw changes
# is whether the lines in a panel lie together or apart.
#
# ## Loss is not accuracy
#
# ACL compares each model with itself. To choose between models, look at accuracy.

# %% tags=["hide-input"]
if not sound.empty:
    sections.means_table(sound[sound["epsilon"].isin([1, float("inf")])], "accuracy", ["classes", "epsilon"], "method")

# %% [markdown]
# ## Clipping's cost, and noise's
#
# Some loss comes from what makes the noise possible: clipping rows and gradients, and for S1, drawing rows from
# the reports. The loss at the largest budget is the most that those can cost. With many classes the curves are
# still falling there, so part of it is noise.

# %% tags=["hide-input"]
if not sound.empty:
    largest = sound["epsilon"][sound["epsilon"] < float("inf")].max()
    notebook.say(f"Accuracy loss at ε = {largest:g}:")
    sections.means_table(sound[sound["epsilon"] == largest], "acl", ["classes"], "method")
