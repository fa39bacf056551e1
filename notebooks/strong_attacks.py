# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Stronger attacks
#
# **Do the paper's rankings of leakage survive a better attacker?**

# %% tags=["parameters", "remove-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
data = "synthetic,adult"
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

from dpnotes.book import leaks
from dpnotes.book.audit_charts import audit_table
from dpnotes.book.audits import audits_for
from dpnotes.book.profiles import results_for

folders = [f"attacks-{name}" for name in data.split(",")]
shown = results_for(
    folders, profile, classes=classes, methods=methods, epsilons=epsilons, repeats=repeats, seed=seed, out=out
)

# %% tags=["remove-input"]
notebook.say(*leaks.answer(shown), shown.note)

# %% [markdown]
# Some rows are easy, and any model is sure of them. The paper's attack cannot tell those from members. A
# better attacker trains *reference models* in the same way as the target, some with a row and some without,
# and asks which kind the target resembles.
#
# | attack | what it does |
# |---|---|
# | `salem-mi` | the paper's: a threshold on confidence |
# | `yeom-mi` | a threshold on the loss, so it uses the label |
# | `shokri-mi` | a classifier learns from the references how members' predictions look |
# | `lira` | a likelihood ratio between references with the row and without (Carlini and others, 2022) |
# | `lira-offline` | the same, using only references without the row |
# | `rmia` | the label's probability over its mean in the references (Zarifzadeh and others, 2024) |
#
# The last four share one pool of reference models for each method and budget, 8 in the published results.
# Each row is in half of them. More of them would make these attacks stronger still. With so few, `lira`
# uses one variance for all rows. `rmia` is the online form, on plain softmax probabilities.
#
# We checked our `lira` against SACRO-ML's on the same scores; [the
# manual](../book/manual/audit.md#agreement-with-another-implementation) has the figures.
#
# ## Advantage, under the ceiling

# %% tags=["hide-input"]
for chart in leaks.advantage_charts(shown):
    display(chart)

# %% [markdown]
# This table ranks the methods by each attack, at the smallest and largest budgets that were run. The sign ≈
# joins neighbours that lie within two standard errors.

# %% tags=["hide-input"]
notebook.table(leaks.rankings(shown))

# %% [markdown]
# ## Who can be named with confidence
#
# An attacker who accuses people must rarely be wrong. So what matters is the bottom left of the ROC curve:
# how many members are found when only 1% or 0.1% of others are accused. Log scales show that corner.

# %% tags=["hide-input"]
for chart in leaks.roc_charts(shown):
    display(chart)

# %% [markdown]
# The counts behind those rates, for the non-private networks. Each threshold was chosen on other rows, so
# the false positives are measured, not assumed. Intervals are Clopper and Pearson's, on the counts from all
# repeats.

# %% tags=["hide-input"]
notebook.table(leaks.low_rate_counts(shown))

# %% [markdown]
# ## Attack, audit and ceiling
#
# Three numbers bracket a method's leak: what the best attack gets on typical rows, what an
# [audit](audits.ipynb) gets on the worst row that we could build, and what ε allows. Here all three are on
# the audit's scale, as an ε for a row against a blank. The audits are the stored ones, in every profile. Attacks
# find less on Adult, so compare only marks of one kind.

# %% tags=["hide-input"]
leaks.bracket_chart(shown, audit_table(audits_for("published")))

# %% [markdown]
# ## What a model teaches about everyone
#
# Attribute inference can succeed with no leak at all: a person's job is easy to guess from their education.
# So we add a baseline, `impute-ai`, an attacker with similar data and **no model**.
#
# Members' hits less others' is what the model leaks about its members. Others' hits less the baseline is
# what this attack gains from the model about everyone; below zero, the attacker would do better to ignore
# the model.

# %% tags=["hide-input"]
notebook.table(leaks.attribute_hits(shown))

# %% [markdown]
# None of this shows that a method is safe. It shows what these attackers achieved. Only the ceiling binds
# every attacker.
