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

# %% mystnb={"code_prompt_show": "Show the parameters"} tags=["parameters", "hide-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
data = "adult,cifar100,dry-bean,bank"
cifar100 = ""  # for a computed profile, the path of each data set that you have
dry_bean = ""
bank = ""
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

from dpbook.charts import GREY, band, bands, finish, in_panels, log_x, series
from dpbook.parts import nearest_epsilon, non_private_rows, private_rows
from dpbook.profiles import load_results
from dpbook.summaries import NOT_RUN, means_table
from dpnotes import summarise

files = {"cifar100": cifar100, "dry-bean": dry_bean, "bank": bank}
folders = [f"stages-{name}" for name in data.split(",")]
trials, note = load_results(
    folders,
    profile,
    classes=classes,
    methods=methods,
    epsilons=epsilons,
    repeats=repeats,
    train_size=train_size,
    attacks=attacks,
    jobs=jobs,
    seed=seed,
    files=files,
    out=out,
)
epsilon = nearest_epsilon(trials)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
at_epsilon = trials[(trials["family"] == "sound") & (trials["epsilon"] == epsilon)]
means = at_epsilon.groupby(["dataset", "method"])["accuracy"].mean().unstack()


def spread(*methods):
    """In points, within each data set, so that gains on one cannot cancel losses on another."""
    return 100 * (means[list(methods)].max(axis=1) - means[list(methods)].min(axis=1))


stage_of = at_epsilon.groupby("method")["stage"].first()
needed = ["s1-lr", "s1-synth", "s1-gbt", "s2-lr", "s2-gbt", "s3-lr"]
if set(needed) <= set(means):
    trust = spread("s1-lr", "s1-synth")
    linear, trees = spread("s1-synth", "s2-lr", "s3-lr").mean(), spread("s1-gbt", "s2-gbt").mean()
    at_s2, at_s3 = (spread(*stage_of.index[stage_of == stage]).mean() for stage in ("S2", "S3"))
    sizes = {"Trust": trust.mean(), "The stage": max(linear, trees), "The model": max(at_s2, at_s3)}
    answer = (
        f"**{max(sizes, key=sizes.get)} matters most.** At ε = {epsilon:g}, averaged over {', '.join(means.index)},"
        f" [having a curator or not](trust.ipynb) moves the accuracy of input noise by {trust.mean():.1f} percentage"
        f" points (most on {trust.idxmax()}: {trust.max():.0f}). Given a curator, the best stage and the worst are"
        f" {linear:.1f} points apart for logistic regression, and {trees:.1f} for boosted trees. With the stage fixed,"
        f" the best model and the worst are {at_s2:.1f} points apart at S2, and {at_s3:.1f} at S3. Each gap is taken"
        " within a data set, from the table under “Every method”."
    )
else:
    answer = f"An answer needs these methods: {', '.join(needed)}."
say(answer, note)

# %% [markdown]
# The paper has a network at S1 and S2, and Naive Bayes at S1 and S3. When S3 wins, is that the stage or
# Naive Bayes? To find out, we put one model at all three stages, under one guarantee.
#
# ## One model, three stages
#
# - `s1-lr` trains logistic regression on rows drawn from the noisy reports.
# - `s2-lr` trains it by DP-SGD.
# - `s3-lr` finds the regularised optimum and adds noise to the weights. The optimiser stops just short of the exact
#   optimum, so the noise is made a little larger to cover that.

# %%
import dpnotes

adult = dpnotes.dataset("adult")


def accuracy(method, epsilon=1):
    model = dpnotes.make_method(method, epsilon=epsilon, schema=adult.schema.coded(), random_state=seed)
    return model.fit(adult.X[:10_000], adult.y[:10_000]).score(adult.X[10_000:], adult.y[10_000:])


print(f"always guessing the commonest class: {np.mean(adult.y[10_000:] == 0):.3f}")
pd.DataFrame({"method": method, "accuracy at ε = 1": accuracy(method)} for method in ("s1-lr", "s2-lr", "s3-lr"))

# %% [markdown]
# The stored sweep, `trials`, repeats that on four tables and at six budgets.
#
# Dry Bean and Bank are read as a user's tables would be, training on 80% of the rows. Their bounds were
# drafted from the data, and every method gets the same ones. No method's settings were chosen on CIFAR, and most
# were chosen with Adult in view. Dry Bean and Bank also helped to tune the boosted trees and the synthesiser, so they
# may flatter `s2-gbt`, `s2-gam`, `s1-gbt` and `s1-synth`.

# %%
by_method = non_private_rows(trials).groupby(["dataset", "method"])["accuracy"].mean()
levels = pd.DataFrame(
    {"best": by_method.groupby("dataset").max(), "guess": trials.groupby("dataset")["majority_accuracy"].mean()}
)


def accuracy_chart(means):
    """A panel for each data set, between guessing and the best model without privacy."""
    base = alt.Chart(means.join(levels, on="dataset"))
    y = alt.Y("mean", title="Accuracy").scale(zero=False)
    line = base.mark_line(point=True).encode(x=log_x(means), y=y, **series(means, "method"))
    rule = base.transform_aggregate(best="max(best)", guess="max(guess)").mark_rule(color=GREY, strokeDash=[4, 4])
    chart = band(line) + rule.encode(y="best:Q") + rule.encode(y="guess:Q") + line
    return in_panels(chart, "dataset", means["dataset"].unique()).resolve_scale(y="independent")


# %%
def compare(*methods):
    means = summarise(
        private_rows(trials[trials["method"].isin(methods)]), "accuracy", ["dataset", "method", "epsilon"]
    )
    if means.empty:
        return say(NOT_RUN)
    overall = means[means["epsilon"] == epsilon].groupby("method")["mean"].mean()
    title = f"At ε = {epsilon:g}, mean accuracy is " + ", ".join(
        f"{mean:.3f} for {name}" for name, mean in overall.items()
    )
    subtitle = f"{bands(means)} Dashed: the best model without privacy, and always guessing the commonest class."
    return finish(accuracy_chart(means), title, f"Accuracy against ε on each data set. {title}.", subtitle)


compare("s1-lr", "s2-lr", "s3-lr")

# %% [markdown]
# That changes two things at once. `s1-lr` is *local*: each row is private before it leaves its owner. The other two
# have a curator, who sees every true row, so no row needs noise of its own.
#
# So the next chart swaps `s1-lr` for `s1-synth`. There a curator publishes *synthetic rows*: made-up ones that resemble
# the true rows, with labels from a private model. Ordinary logistic regression trains on those. All three methods now
# have a curator, and only the stage differs. [A later chapter](trust.ipynb) varies the trust.

# %%
compare("s1-synth", "s2-lr", "s3-lr")

# %% [markdown]
# ## Trees at two stages
#
# `s2-gbt` trains [boosted trees](boosting.ipynb) with noise. `s1-gbt` trains the same trees on synthetic rows.

# %%
compare("s1-gbt", "s2-gbt")

# %% [markdown]
# ## Every method
#
# Three more join here. `s2-gam` is boosting with one curve for each column. `s3-rf` is a forest whose splits are drawn
# from the schema alone; each row goes to one tree, and every leaf's class counts get noise. `s2-nn-adaptive` moves its
# clipping norm towards the median gradient norm, as Andrew and others (2021) propose, and pays for that from its
# budget. The table gives accuracy, with 95% intervals.

# %%
means_table(trials[trials["epsilon"] == epsilon], "accuracy", ["method", "epsilon"], "dataset")

# %% [markdown]
# ## Against the library that people use
#
# Our best sound method beside the better of diffprivlib's Naive Bayes and forest. Its logistic regression
# is left out, because in version 0.6.5 it is at chance on recent scikit-learn. "Given up" is accuracy below
# the best non-private model. A negative figure means that the private model scored higher.
#
# We take the best of all our methods, and of only two of diffprivlib's. That favours us, so the table also shows one
# fixed choice, `s2-lr`.

# %%
rows = []
for (dataset, budget), own in private_rows(trials).groupby(["dataset", "epsilon"]):
    ours, theirs = (own[own["family"] == name].groupby("method")["accuracy"].mean() for name in ("sound", "library"))
    if len(ours) and len(theirs):
        row = {
            "data": dataset,
            "ε": budget,
            "our best": f"{ours.max():.3f} {ours.idxmax()}",
            "s2-lr": ours.get("s2-lr"),
        }
        row["diffprivlib's"] = f"{theirs.max():.3f} {theirs.idxmax().removeprefix('diffprivlib-')}"
        best = levels["best"][dataset]
        rows.append(row | {"we give up": best - ours.max(), "it gives up": best - theirs.max()})
pd.DataFrame(rows)

# %% [markdown]
# ## Exercise
#
# Hold the stage fixed at S3, and change the model. On Adult, is that gap wider than the one between stages?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
pd.DataFrame({"method": method, "accuracy at ε = 1": accuracy(method)} for method in ("s3-lr", "s3-nb", "s3-rf"))
