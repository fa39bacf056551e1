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

# %% mystnb={"code_prompt_show": "Show the parameters"} tags=["parameters", "hide-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
epsilons = None  # None keeps the profile's own; otherwise a list, or text such as "1,10"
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

from dpbook.charts import ADVANTAGE, band, bands, finish, in_panels, level, log_x, series
from dpbook.parts import nearest_epsilon, non_private_rows, private_rows
from dpbook.plans import PLANS
from dpbook.profiles import load_results
from dpnotes import summarise

folders = [plan.folder for plan in PLANS if plan.folder.startswith("delta-")]
trials, note = load_results(
    folders,
    profile,
    epsilons=epsilons,
    repeats=repeats,
    train_size=train_size,
    attacks=attacks,
    needs=["yeom-mi"],
    jobs=jobs,
    seed=seed,
    out=out,
)
epsilon = nearest_epsilon(trials)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
means = trials[trials["epsilon"] == epsilon].groupby(["method", "delta"])["accuracy"].mean()
say(
    f"At ε = {epsilon:g} and δ = 10⁻⁵, the same network scores {means['pld', 1e-5]:.2f} when its privacy cost is"
    f" added up tightly, and {means['plain', 1e-5]:.2f} when it is added up most cautiously. The promise is"
    " the same.",
    "δ is the chance that the promise fails. With a nearly tight sum, shrinking it to 10⁻¹⁰⁰ takes accuracy from"
    f" {means['rdp', 1e-5]:.2f} to {means['rdp', 1e-100]:.2f}. The paper's code uses both the cautious sum and that"
    f" tiny δ. Making both choices for our network leaves {means['plain', 1e-100]:.2f}; guessing scores"
    f" {trials['majority_accuracy'].mean():.2f}.",
    note,
)

# %% [markdown]
# δ is the guarantee's allowance for failure. Gaussian noise cannot do without it. The paper's text claims δ = 0,
# and its code sets 10⁻¹⁰⁰; the usual choice is a little below one over the number of rows.
#
# ## A hundred questions, priced two ways
#
# Ask 100 questions, each of sensitivity 1, for a total of ε = 1. The cautious way gives each a hundredth of ε and of
# δ. The tight way treats the answers as one vector. One person moves each entry by at most 1, and so, by Pythagoras,
# the vector by at most √100 = 10. Gaussian noise is sized to that distance. Answer every question with 0, so that only
# the noise is left, and measure it.

# %%
import dpnotes


def noise_for(questions, delta):
    """The deviation of the noise on each answer, for a total of ε = 1."""
    zeros, given = np.zeros(100_000), {"random_state": seed}
    one_by_one = dpnotes.gaussian_mechanism(
        zeros, sensitivity=1, epsilon=1 / questions, delta=delta / questions, **given
    )
    together = dpnotes.gaussian_mechanism(zeros, sensitivity=np.sqrt(questions), epsilon=1, delta=delta, **given)
    return {
        "questions": questions,
        "δ": f"{delta:g}",
        "one by one": round(one_by_one.std()),
        "together": round(together.std()),
    }


pd.DataFrame(noise_for(100, delta) for delta in (1e-5, 1e-100))

# %% [markdown]
# Both columns keep the same promise. The paper's code takes the cautious way and the tiny δ.
#
# ## Four accountants
#
# DP-SGD takes hundreds of noisy steps, and an *accountant* adds up their cost. A step's *privacy loss* is the log of
# how much likelier its output is with your row than without. It is random, and can be negative. All four accountants
# here are correct, and differ in how much they waste:
#
# - **plain** composition adds up each step's ε and δ;
# - **advanced** composition uses the fact that those losses partly cancel, so ε grows with the square root of the
#   steps. But it also pays a factor that grows as δ shrinks, which at a tiny δ outweighs the gain;
# - **rdp** (Rényi DP) tracks averages that sum up the privacy loss: its moments;
# - **pld** tracks its whole distribution, and is nearly exact. It cannot price a δ below 10⁻¹².
#
# Each step sees only a random sample of the rows, so any one row is often absent. All four allow less noise for that,
# which the paper's rule does not. We train the same `s2-nn` on the synthetic data with 10 classes, and change only δ
# and the accountant.
#
# ## Utility
#
# `trials` holds the stored fits. δ runs from 10⁻³ to 10⁻¹⁰⁰, so the charts show *n*, where δ = 10⁻ⁿ.

# %%
private = private_rows(trials).rename(columns={"method": "accountant"})
private = private.assign(zeros=-np.log10(private["delta"]).round(), budget=private["epsilon"].map("ε = {:g}".format))
CURVE = ["accountant", "budget", "zeros"]


def lines(means, y):
    line = alt.Chart(means).mark_line(point=True, clip=True)
    return line.encode(x=log_x(means, "zeros", "n, where δ = 10⁻ⁿ"), y=y, **series(means, "accountant"))


# %%
means = summarise(private, "accuracy", CURVE)
line = lines(means, alt.Y("mean", title="Accuracy").scale(domain=[0, 1]))
plain, guess = non_private_rows(trials)["accuracy"].mean(), trials["majority_accuracy"].mean()
chart = band(line) + level(line, plain, "no privacy") + level(line, guess, "majority guess") + line

best = means.loc[means.groupby(["budget", "zeros"])["mean"].idxmax(), "accountant"].unique()
title = f"At every δ, the most accurate model is priced by {' or '.join(best)}"
finish(in_panels(chart, "budget", means["budget"].unique()), title, f"Accuracy against δ. {title}.", bands(means))

# %% [markdown]
# The accountant sets the noise multiplier: the noise's standard deviation, in units of the clipping norm.

# %%
from dpbook.parts import network_noise_multiplier

schema, rows = dpnotes.dataset("synthetic", classes=10).schema, int(trials["train_size"].iloc[0])
runs = private.loc[private["epsilon"] == epsilon, ["epsilon", "delta", "accountant"]].drop_duplicates()
runs["multiplier"] = [
    f"{network_noise_multiplier(schema, rows, epsilon, run.delta, run.accountant):,.1f}" for run in runs.itertuples()
]
runs.pivot(index=["epsilon", "delta"], columns="accountant", values="multiplier").rename("{:.0e}".format, level="delta")

# %% [markdown]
# ## Leakage
#
# A looser accountant adds more noise than its ε needs. The model is then more private than it says, and
# less useful than it could be. The attack here is `yeom-mi`, a threshold on the loss.

# %%
means = summarise(private, "yeom_mi", CURVE).merge(private.groupby(CURVE, as_index=False)["noise_ceiling"].max())
top = 1.3 * max(means["mean"].max(), means["noise_ceiling"].median() / 2)
line = lines(means, alt.Y("mean", title=ADVANTAGE).scale(domain=[-0.2 * top, top]))
ceiling = alt.Chart(means).mark_line(strokeDash=[1, 3], clip=True)
ceiling = ceiling.encode(x=line.encoding.x, y="noise_ceiling", color=line.encoding.color)
chart = in_panels(band(line) + level(line, 0) + ceiling + line, "budget", means["budget"].unique())

# %%
first, last = means[means["accountant"] == "rdp"].groupby("zeros")["mean"].mean().iloc[[0, -1]]
title = f"Under rdp, and averaged over the budgets, the advantage goes from {first:z.3f} to {last:z.3f} as δ shrinks"
ceiling = private[private["epsilon"] == epsilon]["ceiling"].max()
subtitle = (
    f"{bands(means)} At ε = {epsilon:g}, ε and δ alone allow an attacker who knows every other row up to {ceiling:.2f}."
    " Dotted: the tighter figure from the particular noise, where the accountant gives one that fits on the chart."
)
finish(chart, title, f"Advantage against δ. {title}.", subtitle)

# %% [markdown]
# A low line is no argument for a large δ. At δ = 10⁻³, a method could publish ten of these 10,000 rows
# outright and still meet its guarantee. Ours default to the smaller of 10⁻⁵ and 0.1 over the number of
# rows.
#
# ## Exercise
#
# Sampling hides a row too. For 200 steps at ε = 1, how much noise does DP-SGD need when each step takes every row, a
# tenth of them, or a hundredth? Divide by the sampling rate, since a smaller batch also has a smaller sum.

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
for rate in (1, 0.1, 0.01):
    multiplier = dpnotes.dp_sgd_noise_multiplier(epsilon=1, delta=1e-5, sampling_rate=rate, steps=200, accountant="rdp")
    print(f"rate {rate:<4}: multiplier {multiplier:5.2f}, which is {multiplier / rate:.0f} for each unit of rate")
