# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Real data
#
# **Do the patterns of the synthetic data hold on real tables?**

# %% mystnb={"code_prompt_show": "Show the parameters"} tags=["parameters", "hide-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
data = "cifar100,ta-feng,jester,adult,purchase,netflix"
cifar100 = ""  # for a computed profile, the path of each data set that you have
ta_feng = ""
jester = ""
purchase = ""
netflix = ""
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

from dpbook.charts import attack_chart, band, bands, finish, level, log_x, loss_chart, series, utility_chart
from dpbook.parts import two_digits
from dpbook.profiles import load_results
from dpbook.summaries import NOT_RUN, inflection_table, means_table, show_readers_own
from dpbook.trials import by_family, like_the_papers, shared_repeats
from dpnotes import inflections, summarise

files = {"cifar100": cifar100, "ta-feng": ta_feng, "jester": jester, "purchase": purchase, "netflix": netflix}
trials, note = load_results(
    data.split(","),
    profile,
    classes=classes,
    methods=methods,
    epsilons=epsilons,
    repeats=repeats,
    train_size=train_size,
    attacks=attacks,
    needs=["salem-mi", "yeom-ai"],
    jobs=jobs,
    seed=seed,
    files=files,
    out=out,
)
points = inflections(trials[trials["family"] != "library"])

# %% jupyter={"source_hidden": true} tags=["remove-input"]
found = points[points["method"].isin(by_family(trials)[1]["method"])].dropna(subset="epsilon").sort_values("classes")
by_task = found.pivot(index=["dataset", "classes"], columns="method", values="epsilon")
by_task = by_task.reindex(columns=["s1-nb", "s1-nn", "s2-nn", "s3-nb"])
gaps = pd.concat([by_task["s1-nb"] - by_task["s3-nb"], by_task["s1-nn"] - by_task["s2-nn"]]).dropna()
rising = [own.iloc[-1] > own.iloc[0] for _, own in found.groupby(["dataset", "method"])["epsilon"] if len(own) > 1]
answer = (
    "We take each sound model at two stages, and ask at which it learns from a smaller ε. It is the later stage, and"
    f" not local input noise, in {(gaps > 0).sum()} of the {len(gaps)} pairs where both curves turn within our budgets"
    f" ({', '.join(gaps.index.unique('dataset')) or 'on no data set'})."
)
if rising:
    answer += (
        f" Of {len(rising)} pairs of a method and a data set, {sum(rising)} need a larger ε with the most classes than"
        " with the fewest."
    )
say(answer, note)

# %% [markdown]
# ## When noise helps
#
# Real tables have quirks that uniform points do not. Here is one. Fit the paper's S3 Naive Bayes to Adult, a census,
# with noise and without.

# %%
from sklearn.metrics import balanced_accuracy_score

import dpnotes

adult = dpnotes.dataset("adult")
for epsilon in (np.inf, 10):
    model = dpnotes.make_method("paper-s3-nb", epsilon=epsilon, schema=adult.schema.coded(), random_state=seed)
    predicted = model.fit(adult.X[:10_000], adult.y[:10_000]).predict(adult.X[10_000:])
    print(f"ε = {epsilon}: balanced accuracy {balanced_accuracy_score(adult.y[10_000:], predicted):.3f}")

# %% [markdown]
# The paper's Remark 2 notes that the noisy model can beat the plain one, and suggests that the noise helps it to
# generalise. There is a plainer explanation.
#
# In a sparse column, a class may hold nothing but zeros. Gaussian Naive Bayes then gives that class a
# variance near zero, and one stray 1 rules the class out, whatever the other columns say. Noise makes those
# variances larger, and so repairs the model by accident.
#
# If that is right, noise on the variances should help, noise on the means should not, and a floor under the variances
# should help with no noise at all. The floor is set, at each ε, to what the noise would typically leave. So we take
# the paper's noise apart.

# %%
from dpbook.parts import noisy_parameters


def variants(plain, inputs, epsilon, noise):
    """Four pairs of means and variances."""
    means, variances = noisy_parameters(plain, inputs, epsilon, noise)
    floor = np.median(variances[(plain.var_ < 1e-6) & (np.ptp(inputs, axis=0) > 0)])
    return {
        "both noisy": (means, variances),
        "noisy means": (means, plain.var_),
        "noisy variances": (plain.theta_, variances),
        "a floor, no noise": (plain.theta_, np.maximum(plain.var_, floor)),
    }


# %% [markdown]
# The measure is *balanced* accuracy, the mean of each class's own accuracy. By ordinary accuracy, even always guessing
# the commonest class would beat this poor model.

# %%
from copy import copy

from sklearn.naive_bayes import GaussianNB

from dpbook.parts import paper_inputs, seeded_noise

inputs = paper_inputs(adult)  # numbers scaled to [0, 1], and categories one-hot


def score(plain, parameters, test):
    changed = copy(plain)
    changed.theta_, changed.var_ = parameters
    return balanced_accuracy_score(adult.y[test], changed.predict(inputs[test]))


# %%
apart = []
for repeat in range(5):
    noise = seeded_noise(seed, repeat)
    train, test = np.split(noise.rng.permutation(len(inputs))[:20_000], 2)
    plain = GaussianNB().fit(inputs[train], adult.y[train])
    baseline = score(plain, (plain.theta_, plain.var_), test)
    for epsilon in (0.1, 1, 10, 100, 1000):
        for variant, parameters in variants(plain, inputs[train], epsilon, noise).items():
            apart.append((variant, epsilon, repeat, 1 - score(plain, parameters, test) / baseline))
apart = summarise(pd.DataFrame(apart, columns=["variant", "epsilon", "repeat", "acl"]), "acl", ["variant", "epsilon"])

# %%
at_ten = apart[apart["epsilon"] == 10].set_index("variant")["mean"]
title = (
    f"At ε = 10, noisy variances give a loss of {at_ten['noisy variances']:z.2f}, a floor with no noise"
    f" {at_ten['a floor, no noise']:z.2f}, and noisy means {at_ten['noisy means']:z.2f}"
)
loss = alt.Y("mean", title="Loss of balanced accuracy (below 0 is a gain)")
line = alt.Chart(apart).mark_line(point=True).encode(x=log_x(apart), y=loss, **series(apart, "variant"))
finish(band(line) + level(line, 0) + line, title, f"Loss against ε for four variants. {title}.", bands(apart))

# %% [markdown]
# So a negative accuracy loss is a sign of a poor baseline, not of free privacy. The sound `s3-nb` models a column of 0
# and 1 as a yes or no, not as a bell curve. It also pulls each class's variance towards that of all classes together,
# with or without noise.
#
# ## The stored sweep
#
# The paper uses CIFAR-100, Purchase and Netflix. The last two may not be redistributed, so **Ta-Feng's
# grocery baskets stand in for Purchase, and Jester's joke ratings for Netflix**. They are prepared in the
# same way, but they are different data. If you have the originals, pass their paths as the parameters
# `purchase` and `netflix`.
#
# Like the paper, each chart averages the data sets that share a class count, over the repeats that they all
# have. The paper did not use Adult, so those averages leave it out, unless you run it alone. This table gives the
# repeats that were run. Two of its methods are other libraries': `diffprivlib-nb` is IBM's private Naive Bayes, and
# `tfprivacy-nn` is a network trained by TensorFlow Privacy's DP-SGD.

# %%
paper, sound = by_family(shared_repeats(like_the_papers(trials)))

repeats_run = trials.groupby(["dataset", "method"], sort=False)["repeat"].nunique()
repeats_run.astype(str).unstack("dataset", fill_value="not run")

# %% [markdown]
# The paper does not say how it scaled its features. We divide each by its range. We do not also shift CIFAR's
# components to [0, 1], since the paper's network then only guesses, even without privacy.
#
# The table under each chart gives the ε at which each curve is [half way](method.ipynb#measures) through its rise or
# fall, with a 95% interval if the repeats allow one. "None in range" means that the curve is flat within its noise,
# turns outside our budgets, or is not one S shape.

# %%
from IPython.display import display

CURVE, PANELS = ["method", "classes"], {"colour": "classes", "panel": "method"}


def loss_figure(trials):
    if trials["acl"].isna().all():
        return say(NOT_RUN)
    points = inflections(trials, "acl", by=CURVE)
    display(loss_chart(trials.dropna(subset="acl"), inflections=points, title=first_to_learn(points), **PANELS))
    return inflection_table(points, ["classes"])


# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the code for the title"} tags=["hide-cell"]
def first_to_learn(points):
    found = points.dropna(subset="epsilon").groupby("method")["epsilon"]
    if found.ngroups < 2:
        return ""
    first = found.median().idxmin()
    span = " to ".join(dict.fromkeys(map(two_digits, found.get_group(first).agg(["min", "max"]))))
    return f"{first} learns at the smallest budgets, with inflection points at ε = {span}"


# %% [markdown]
# ## Accuracy loss (Figure 5)
#
# As published. Where a line falls below zero, the noisy model beats the plain one, as we saw above.

# %%
loss_figure(paper)

# %% [markdown]
# With equal guarantees:

# %%
loss_figure(sound)

# %% [markdown]
# An average can hide a disagreement, so here is each data set by itself: first as published, and then with equal
# guarantees. `points`, from the setup, holds the inflection points of accuracy loss.

# %%
is_papers = points["method"].str.startswith("paper-")
for family in (points[is_papers], points[~is_papers]):
    display(inflection_table(family, ["dataset", "classes"]))

# %% [markdown]
# ## Membership inference (Figure 6)
#
# Read these as in the last two chapters. A flat line shows that this attack failed, not that the method is safe. As
# published:


# %%
def attack_figure(trials, attack):
    if trials.empty:
        return say(NOT_RUN)
    points = inflections(trials, attack.replace("-", "_"), by=CURVE)
    display(attack_chart(trials, attack, inflections=points, **PANELS))
    return inflection_table(points, ["classes"])


attack_figure(paper, "salem-mi")

# %% [markdown]
# With equal guarantees:

# %%
attack_figure(sound, "salem-mi")

# %% [markdown]
# ## Attribute inference (Figure 7)
#
# As published:

# %%
attack_figure(paper, "yeom-ai")

# %% [markdown]
# With equal guarantees:

# %%
attack_figure(sound, "yeom-ai")

# %% [markdown]
# ## Beside the libraries
#
# On Adult we also run those two libraries, given the same public bounds. The table gives
# accuracy, with 95% intervals.

# %%
on_adult = trials[(trials["dataset"] == "Adult") & trials["family"].isin(["sound", "library"])]
utility_chart(on_adult) if len(on_adult) else say(NOT_RUN)

# %%
means_table(on_adult[on_adult["epsilon"].isin([0.1, 1, 10])], "accuracy", ["method"], "epsilon")


# %% jupyter={"source_hidden": true} tags=["remove-input"]
def all_three(trials):
    display(loss_figure(trials))
    display(attack_figure(trials, "salem-mi"))
    return attack_figure(trials, "yeom-ai")


show_readers_own(trials, "acl", all_three)

# %% [markdown]
# ## Exercises
#
# **1.** scikit-learn's `GaussianNB` has a floor of its own under the variances, `var_smoothing`. Can it mend the plain
# model with no noise at all?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
for smoothing in (1e-9, 1e-5, 1e-3, 1e-1):
    model = GaussianNB(var_smoothing=smoothing).fit(inputs[train], adult.y[train])
    print(f"var_smoothing = {smoothing:g}: {balanced_accuracy_score(adult.y[test], model.predict(inputs[test])):.3f}")

# %% [markdown]
# **2.** In the stored sweep, on which data sets does a noisy model most often beat the same model without noise by more
# than 5%?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
noisy = trials[np.isfinite(trials["epsilon"]) & trials["method"].isin(["paper-s3-nb", "s3-nb"])]
noisy.assign(share_of_fits=noisy["acl"] < -0.05).pivot_table("share_of_fits", index="dataset", columns="method")
