# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Recommendations
#
# **Given a limit on lost accuracy, or on ε, which method should you use?**

# %% tags=["parameters", "remove-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
data = "synthetic,cifar100,ta-feng,jester,adult,purchase,netflix"
cifar100 = ""  # for a computed profile, the path of each data set that you have
ta_feng = ""
jester = ""
purchase = ""
netflix = ""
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

from dpnotes.analysis import constraints
from dpnotes.analysis.inflection import two_digits
from dpnotes.book import charts, choices, sections
from dpnotes.book.profiles import results_for
from dpnotes.report import study_charts

files = {"cifar100": cifar100, "ta-feng": ta_feng, "jester": jester, "purchase": purchase, "netflix": netflix}
shown = results_for(
    data.split(","),
    profile,
    classes=classes,
    methods=methods,
    epsilons=epsilons,
    repeats=repeats,
    seed=seed,
    files=files,
    out=out,
)
runs = choices.comparable_runs(shown)
losses = {name: constraints.mean_losses(table) for name, table in runs.items()}

# %% tags=["remove-input"]
notebook.say(choices.answer(runs), shown.note)

# %% [markdown]
# These are averages over a few benchmarks. For a decision, [run the study on your own
# table](own_table.ipynb).
#
# ## By accuracy
#
# The paper ranks by loss, which flatters a weak model. So first, here is accuracy itself at ε = 1, with 95%
# intervals.

# %% tags=["hide-input"]
run = list(runs)[-1]  # the sound methods, if any ran
at_one = runs[run][runs[run]["epsilon"] == study_charts.nearest_epsilon(runs[run])]
sections.means_table(at_one, "accuracy", ["classes"], "method", digits=2)

# %% [markdown]
# ## A limit on accuracy loss
#
# The paper's Table 3 gives the smallest ε that keeps the loss within a limit, and the method that needs it.
# Each cell has that ε, then that method. Rows marked "printed" are the paper's own, rounded.
# We interpolate between budgets in log ε, since the grid is logarithmic; the paper interpolates in ε, which
# gives larger values. A cell is empty where no method met the limit, and 0.01 means that or less.
# In brackets is where the curve's 95% band
# crosses it; that interval does not allow for having picked the best method.

# %% tags=["hide-input"]
ours = {name: constraints.least_epsilon(table) for name, table in losses.items()}
choices.side_by_side("ACL", {"printed": constraints.PRINTED_TABLE_3, **ours}, two_digits)
notebook.say(choices.sources_in_words(runs))

# %% [markdown]
# Set your own limit.

# %% tags=["hide-input"]
sliding = losses[run]
notebook.say(f'This chart, like the next, shows the rows marked "{run}".')
charts.loss_limit_chart(sliding)

# %% [markdown]
# ## A limit on ε
#
# The paper's Table 4 gives the smallest loss at each budget. Its one entry "S2-NB" can only mean S3-NB, and
# is shown so.

# %% tags=["hide-input"]
ours = {name: constraints.least_loss(table) for name, table in losses.items()}
choices.side_by_side("ε", {"printed": constraints.PRINTED_TABLE_4, **ours}, "{:z.2f}".format)

# %% [markdown]
# Look at the paper's first two rows. S1's wins there barely change when ε grows tenfold, which is how a
# model behaves when it ignores the features. `paper-s1-nn` sees every true label, so it can always guess
# the commonest class.

# %% tags=["hide-input"]
charts.epsilon_limit_chart(sliding)

# %% [markdown]
# ## By stage
#
# The paper's Figure 8 averages everything by stage. Stage and model are mixed up here, since no model
# appears at all three; [a later chapter](stage_or_model.ipynb) separates them.

# %% tags=["hide-input"]
for chart in choices.stage_charts(shown):
    display(chart)
