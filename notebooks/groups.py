# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Who pays?
#
# **Does privacy cost every group the same accuracy, and protect every group as well?**

# %% mystnb={"code_prompt_show": "Show the parameters"} tags=["parameters", "hide-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
methods = None  # None keeps the profile's own; otherwise a list, or text such as "s2-nn,s3-nb"
epsilons = None
repeats = None
train_size = None  # for a computed profile, the number of training rows
attacks = None  # None keeps the profile's own; otherwise names, which run beside any that this page draws
jobs = None  # worker processes for a computed profile; by default, one a core
seed = 0
out = None  # where a computed profile keeps its studies; by default runs/PROFILE

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the setup"} tags=["hide-cell"]
from dpbook.notebook import begin, say

begin()

from functools import partial

import altair as alt
import numpy as np
import pandas as pd

from dpbook.charts import GREY, finish, group_chart, in_panels, row_labels, series
from dpbook.parts import figure, nearest_epsilon, non_private_rows
from dpbook.profiles import load_results
from dpbook.summaries import means_table
from dpnotes import summarise

load = partial(
    load_results,
    ["groups-adult"],
    profile,
    methods=methods,
    epsilons=epsilons,
    repeats=repeats,
    train_size=train_size,
    attacks=attacks,
    jobs=jobs,
    seed=seed,
    out=out,
)
groups, note = load(detail="groups")
epsilon = nearest_epsilon(groups)


def cost_of_privacy(groups):
    """Each group's accuracy without privacy less its accuracy with it, on the same split."""
    keys = ["column", "group", "method", "repeat"]
    plain, private = non_private_rows(groups).set_index(keys), groups[groups["epsilon"] == epsilon].set_index(keys)
    return (plain["accuracy"] - private["accuracy"]).dropna().reset_index(name="cost")


# %% jupyter={"source_hidden": true} tags=["remove-input"]
lines, any_apart = [], False
for method, paid in summarise(cost_of_privacy(groups), "cost", ["method", "column", "group"]).groupby("method"):
    most, least = paid.loc[paid["mean"].idxmax()], paid.loc[paid["mean"].idxmin()]
    is_apart = most["low"] > least["high"]
    any_apart |= is_apart
    ends = ", and ".join(f"{100 * end['mean']:z.1f} for {end['group']} ({end['column']})" for end in (most, least))
    lines.append(f"- `{method}`: {ends}{'' if is_apart else ', though the intervals cannot tell the two apart'}.")
leaks = summarise(groups[groups["epsilon"] == epsilon], "advantage", ["method", "column", "group"])
top = leaks.loc[leaks["mean"].idxmax()]
say(
    f"{'**No.** ' if any_apart else ''}At ε = {epsilon:g}, here is who loses most under each method, and who loses"
    " least. The figures are percentage points of accuracy, and a negative one is a gain.",
    "\n".join(lines),
    f"Of {len(leaks)} pairs of method and group, our attack does best on `{top['method']}` and {top['group']}"
    f" ({top['column']}), with an advantage of {figure(top['mean'], top['low'], top['high'])}. The best of so many is"
    " partly luck, and a stronger attack may find more.",
    note,
)

# %% [markdown]
# Noise drowns small signals first, so one might expect small groups to pay most. We look for that on
# Adult, which predicts whether a person earns over 50,000 dollars. The groups are the census's own
# categories. On your table, `dpnotes study --group COL` puts such figures in its report, as
# tables.
#
# ## One model, group by group
#
# Fit Naive Bayes with noise on its input, and without. For each sex, the table gives the share with a high income, and
# then the share that each model predicts rightly.

# %%
import dpnotes

adult = dpnotes.dataset("adult")
X, y, sex = adult.X[10_000:], adult.y[10_000:], adult.schema.position("sex")
people = pd.DataFrame({"sex": np.take(adult.schema.columns[sex].categories, X[:, sex].astype(int)), "high income": y})

for name, budget in {"right, no privacy": np.inf, "right, ε = 1": 1}.items():
    model = dpnotes.make_method("s1-nb", epsilon=budget, schema=adult.schema.coded(), random_state=seed)
    people[name] = model.fit(adult.X[:10_000], adult.y[:10_000]).predict(X) == y
people.groupby("sex").mean()

# %% [markdown]
# An S1 model at a small ε falls back on "low income" for everyone, which costs most where high incomes are
# commonest. Its errors then fall on the high earners of every group alike.
#
# ## Accuracy
#
# The stored sweep, `groups`, has those figures for each method, budget and repeat. Accuracy is highest where one
# answer is nearly always right, so a gap between groups need not come from privacy. Compare each line with its own
# dashed level.

# %%
by_sex, by_race = groups[groups["column"] == "sex"], groups[groups["column"] == "race"]
group_chart(by_sex, "accuracy")

# %%
group_chart(by_race, "accuracy")

# %% [markdown]
# The cost of privacy itself is each group's accuracy without privacy less its accuracy with it, on the same
# split.

# %%
costs = summarise(cost_of_privacy(groups), "cost", ["column", "group", "method"])
rows = alt.Chart(costs).encode(y=row_labels("group", "Group", grid=True), color=series(costs, "method")["color"])
dots = rows.mark_point(filled=True, opacity=1).encode(x=alt.X("mean", title="Accuracy lost").axis(format="%"))
zero = alt.Chart(costs).mark_rule(color=GREY, strokeDash=[4, 4]).encode(x=alt.datum(0))
chart = in_panels(zero + rows.mark_rule().encode(x="low", x2="high") + dots, "method", costs["method"].unique(), 220)

worst = costs.loc[costs["mean"].idxmax()]
title = (
    f"At ε = {epsilon:g}, the largest cost is {100 * worst['mean']:z.1f} points, for {worst['group']} under"
    f" {worst['method']}"
)
finish(chart, title, f"Accuracy lost by each group. {title}.", "Lines are 95% intervals over repeats.")

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show these figures as a table"} tags=["hide-cell"]
means_table(cost_of_privacy(groups), "cost", ["column", "group"], "method")

# %% [markdown]
# ## Leakage
#
# The guarantee is the same for everyone, but an attack's success need not be. This attack calls a row a member if the
# model's loss on it is low, with a threshold for each group. Small groups have few test rows, so their intervals are
# wide.

# %%
group_chart(by_sex, "advantage")

# %%
group_chart(by_race, "advantage")

# %% [markdown]
# ## Fairness gaps
#
# These follow the library Fairlearn, and 0 means no gap. The *demographic parity* gap is the largest difference between
# groups in how often a high income is predicted. The *equalised odds* gap is the largest difference in true-positive or
# false-positive rates. A model that always gives one answer has neither gap, and S1 at a small ε is nearly such a
# model. So read them beside accuracy. A largest difference is also inflated by chance when some groups are small.
#
# Demographic parity:

# %%
gaps, _ = load(detail="gaps")
means_table(gaps, "demographic_parity_gap", ["column", "method"], "epsilon", digits=2)

# %% [markdown]
# Equalised odds:

# %%
means_table(gaps, "equalized_odds_gap", ["column", "method"], "epsilon", digits=2)

# %% [markdown]
# ## Exercise
#
# Split the live model's results by income as well as by sex. Who really pays?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
people.groupby(["high income", "sex"]).mean()
