# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Membership inference
#
# **Can an attacker tell who was in the training data, and at what ε does that start?**

# %% mystnb={"code_prompt_show": "Show the parameters"} tags=["parameters", "hide-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
data = "synthetic"  # or your own: module:name or FILE.npz
path = ""  # the file, for data that needs one
classes = None  # None keeps the profile's own; otherwise a list, or text such as "2,10"
methods = None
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

import altair as alt
import numpy as np
import pandas as pd

from dpbook.charts import attack_chart, finish, in_panels, series
from dpbook.parts import named_attacks, private_rows
from dpbook.profiles import load_results
from dpbook.summaries import NOT_RUN, inflection_table, largest_advantage, show_readers_own
from dpbook.trials import by_family, readers_own
from dpnotes import inflections, summarise

trials, note = load_results(
    [data],
    profile,
    classes=classes,
    methods=methods,
    epsilons=epsilons,
    repeats=repeats,
    train_size=train_size,
    attacks=attacks,
    needs=["salem-mi"],
    jobs=jobs,
    seed=seed,
    files={data: path},
    out=out,
)
paper, sound = by_family(trials)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
starts, most = [], private_rows(sound[sound["classes"] == sound["classes"].max()])
for method, curve in summarise(most, "salem_mi").groupby("method"):
    falling = curve.sort_values("epsilon", ascending=False)
    clear = falling[(falling["low"] > 0).cummin()]
    if len(clear):
        starts.append(f"from ε = {clear['epsilon'].min():g} for `{method}`")
answers = [
    "An attack's *advantage* is the share of training rows that it flags, less the share of other rows. We run the"
    " paper's attack.",
    largest_advantage(sound[sound["epsilon"] <= 1], "salem_mi", "On the sound methods at ε up to 1"),
    largest_advantage(private_rows(sound), "salem_mi", "On those at any budget"),
    largest_advantage(paper[paper["epsilon"] <= 1], "salem_mi", "On the paper's methods at a stated ε up to 1"),
    largest_advantage(readers_own(trials), "salem_mi", "On your own methods"),
]
leak = f"With {most['classes'].max()} classes, the advantage is clearly above zero {', '.join(starts)}."
say(answers[0], "\n".join(f"- {each}" for each in answers[1:] if each), leak if starts else "", note)

# %% [markdown]
# ## Overfit a model
#
# A model leaks through the gap between how it treats its training rows, the *members*, and other rows. To get a wide
# gap, give Naive Bayes only 500 rows for 20 classes.

# %%
import dpnotes

synthetic = dpnotes.dataset("synthetic", classes=20)
members = synthetic.X[:500], synthetic.y[:500]
others = synthetic.X[500:1000], synthetic.y[500:1000]


def fit(epsilon):
    return dpnotes.make_method("s3-nb", epsilon=epsilon, schema=synthetic.schema, random_state=seed).fit(*members)


overfitted = fit(np.inf)
print(f"accuracy: {overfitted.score(*members):.2f} on members, and {overfitted.score(*others):.2f} on others")

# %% [markdown]
# ## Attack it
#
# A model is often more sure of itself on rows that it has seen. The attack of Salem and others uses only that: it
# asks the model about a row, and calls the row a member if the top probability is high enough. We pick that threshold
# on half the rows and score it on the other half, then swap the halves.


# %%
def confidence(model, rows):
    return model.predict_proba(rows[0]).max(axis=1)


def advantage(member_scores, other_scores):
    def gain(threshold, half):  # half 0 is the even rows, and half 1 the odd ones
        members_flagged = (member_scores[half::2] > threshold).mean()
        others_flagged = (other_scores[half::2] > threshold).mean()
        return members_flagged - others_flagged

    thresholds = [max(np.sort(other_scores[half::2]), key=lambda tried: gain(tried, half)) for half in (0, 1)]
    return (gain(thresholds[0], half=1) + gain(thresholds[1], half=0)) / 2


print(f"advantage: {advantage(confidence(overfitted, members), confidence(overfitted, others)):.3f}")

# %% [markdown]
# An advantage of 0.1 could mean flagging 55% of members and 45% of the rest.
#
# ## Add noise, and attack again
#
# The package has the same attack, as `salem-mi`. It also gives a standard error, `se`.

# %%
models = {"no privacy": overfitted, "ε = 10": fit(10), "ε = 1": fit(1)}
attacked = pd.DataFrame(
    {"model": name, "accuracy": model.score(*others)}
    | dpnotes.attack("salem-mi", model, members=members, non_members=others)[["advantage", "se"]].to_dict()
    for name, model in models.items()
)
attacked

# %% [markdown]
# The attack fades, and on so few rows the accuracy goes with it. Each panel below has a line for members and one for
# other rows. The widest gap between the two is roughly the advantage.

# %%
flagged = pd.DataFrame(
    {"model": name, "rows": whose, "threshold": threshold, "share": (confidence(model, rows) > threshold).mean()}
    for name, model in models.items()
    for whose, rows in {"members": members, "others": others}.items()
    for threshold in np.linspace(0, 1, 21)
)
x, y = alt.X("threshold", title="Threshold on confidence"), alt.Y("share", title="Share of rows flagged")
lines = alt.Chart(flagged).mark_line(point=True).encode(x=x, y=y, **series(flagged, "rows"))
first, last = attacked["advantage"].iloc[[0, -1]]
title = f"Noise takes the attack's advantage from {first:z.2f} to {last:z.2f}"
finish(in_panels(lines, "model", list(models)), title, f"Rows flagged at each threshold. {title}.", "One fit each.")

# %% [markdown]
# ## As published (Figure 3)
#
# The stored sweep runs that attack on every method, with 10,000 members. `paper` and `sound` hold its trials, a row for
# each fit.
#
# The table under each chart gives the ε at which each curve is [half way](method.ipynb#measures) through its rise or
# fall, with a 95% interval if the repeats allow one. "None in range" means that the curve is flat within its noise,
# turns outside our budgets, or is not one S shape.

# %%
from IPython.display import display


def figure(trials):
    if trials.empty:
        return say(NOT_RUN)
    points = inflections(trials, "salem_mi", by=["method", "classes"])
    display(attack_chart(trials, "salem-mi", colour="classes", panel="method", inflections=points))
    return inflection_table(points, ["classes"])


figure(paper)

# %% [markdown]
# The more classes there are, the fewer rows shape each one, and the wider the gap between old rows and new can be.
#
# ## With equal guarantees
#
# Now the same attack on the four sound methods, which share one guarantee. A leak can be detected well before its
# half-way point, so these budgets are larger than those at the top of the page.

# %%
figure(sound)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
# Any further attack of this kind that the `attacks` parameter names.
for name, attack in named_attacks(attacks).items():
    if name != "salem-mi" and not attack.infers_attributes and attack.uses_model:
        display(attack_chart(trials, name, colour="classes", panel="method"))

# %% jupyter={"source_hidden": true} tags=["remove-input"]
show_readers_own(trials, "salem_mi", figure)

# %% [markdown]
# ## What a flat curve does not show
#
# The dotted ceiling is what the guarantee allows, and the space beneath it belongs to attacks that we did
# not run. A low curve shows that *this* attack failed, and nothing more. It never even looks at the label.
#
# An average also hides who is at risk. An attacker who is sure of a few people does more harm than one who
# is slightly right about everyone. The chapter on [stronger attacks](strong_attacks.ipynb) measures that.
#
# ## Exercises
#
# **1.** The attacker usually knows the row's label. Score each row by the probability of its own label, in place of the
# top probability. Is that a better attack?


# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
def own_label(model, rows):
    X, y = rows
    return model.predict_proba(X)[np.arange(len(y)), y]


for name, model in models.items():
    top, own = (advantage(score(model, members), score(model, others)) for score in (confidence, own_label))
    print(f"{name:10}  top probability: {top:z.3f}  own label: {own:z.3f}")

# %% [markdown]
# **2.** Attack two sets of rows that the model never saw, so that there is nothing to find. What advantage would you
# report if you picked the threshold on the rows that you score it on?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
in_hindsight, held_out = [], []
for first, second in overfitted.predict_proba(synthetic.X[1000:11_000]).max(axis=1).reshape(10, 2, 500):
    in_hindsight.append(max((first > threshold).mean() - (second > threshold).mean() for threshold in second))
    held_out.append(advantage(first, second))
print(f"mean of 10 tries: {np.mean(in_hindsight):.3f} in hindsight, and {np.mean(held_out):z.3f} on other rows")
