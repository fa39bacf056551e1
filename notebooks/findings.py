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
# Differential privacy (DP) protects the people in a training table by adding noise: to the input (stage S1), during
# training (S2), or to the fitted parameters (S3). A smaller budget, **ε**, means more noise and a stronger promise.
# That promise, or *guarantee*, limits what the result can reveal about any one person.

# %% mystnb={"code_prompt_show": "Show the parameters"} tags=["parameters", "hide-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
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

from dpbook import verdicts
from dpbook.charts import GREY, colour_of, finish, row_labels
from dpbook.parts import TASK, nearest_epsilon, two_digits
from dpbook.plans import BOOSTING_PLANS, CLASS_SIZED, TRUST_PLANS
from dpbook.profiles import GRID, load_results
from dpbook.summaries import NOT_RUN, over_tasks, show_readers_own
from dpbook.trials import by_family, with_every_method
from dpnotes import inflections

trials, note = load_results(
    [*GRID, "class-size"],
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
    out=out,
)
sound = with_every_method(by_family(trials[trials["folder"] != "class-size"])[1])
epsilon = nearest_epsilon(trials)
at_epsilon = sound[sound["epsilon"] == epsilon]

# Synthetic rows, and the trees that label them, on the same tasks and splits. They are stored at ε = 1 only.
charted = at_epsilon
if not at_epsilon.empty and (profile != "published" or epsilon == 1):
    same = {"classes": classes, "repeats": repeats, "train_size": train_size, "jobs": jobs, "seed": seed, "out": out}
    curated = load_results([plan.folder for plan in TRUST_PLANS], profile, epsilons=epsilon, **same)[0]
    both = pd.concat([at_epsilon, curated[curated["epsilon"] == epsilon]]).drop_duplicates([*TASK, "method", "repeat"])
    charted = with_every_method(both)
charted = charted.assign(stage=charted["stage"].mask(charted["method"].isin(["s1-synth", "s1-gbt"]), "rows"))

STAGES = {
    "S2": "A curator, noise in training (S2)",
    "S3": "A curator, noise on the parameters (S3)",
    "rows": "A curator, synthetic rows (S1)",
    "S1": "No curator, noise on each row (S1)",
}
MODELS = {"nn": "network", "nb": "Naive Bayes", "gbt": "boosted trees", "synth": "linear model"}


def best_of(trials, label, measure="accuracy"):
    """The most accurate method in `trials`, with its mean over tasks and that mean's interval."""
    scores = {name: over_tasks(own.set_index([*TASK, "repeat"])[measure]) for name, own in trials.groupby("method")}
    method = max(scores, key=scores.get)
    mean, low, high = scores[method]
    if measure == "accuracy":
        label += f": {MODELS.get(method.partition('-')[2], method)}"
    return {"noise": label, "method": method, "mean": mean, "low": max(low, 0), "high": min(high, 1)}


def cost_of_each_stage(trials):
    stages = [best_of(own, STAGES.get(stage, stage)) | {"stage": stage} for stage, own in trials.groupby("stage")]
    return pd.DataFrame(
        [
            best_of(sound[np.isinf(sound["epsilon"])], "No privacy") | {"stage": "none", "method": ""},
            *sorted(stages, key=lambda row: -row["mean"]),
            best_of(trials, "Always guessing the commonest class", "majority_accuracy")
            | {"stage": "guess", "method": ""},
        ]
    )


def cost_chart(costs):
    colours = alt.Scale(
        domain=list(costs["noise"]), range=[colour_of(name) if name else GREY for name in costs["method"]]
    )
    rows = alt.Chart(costs.drop(columns="stage")).encode(y=row_labels("noise", "Where the noise goes"))
    accuracy = alt.X("mean", title="Accuracy").scale(domain=[0, 1]).axis(format="%", tickCount=5)
    bars = rows.mark_bar(height=12).encode(x=accuracy, color=alt.Color("noise", scale=colours, legend=None))
    intervals = rows.mark_rule().encode(x="low", x2="high")
    values = rows.mark_text(align="left", dx=12, fontWeight="bold").encode(
        x="mean", text=alt.Text("mean", format=".0%")
    )
    mean = costs.set_index("stage")["mean"]
    title = (
        f"At ε = {epsilon:g}, the best stage scores {mean.drop(['none', 'guess']).max():.0%}, against"
        f" {mean['none']:.0%} with no privacy"
    )
    if {"rows", "S1"} <= set(mean.index):
        title = (
            f"At ε = {epsilon:g}, input noise scores {mean['rows']:.0%} with a curator, and {mean['S1']:.0%} without"
        )
    method = (
        "Each bar is the most accurate model of its kind, all under one guarantee, averaged over"
        f" {charted.groupby(list(TASK)).ngroups} tasks (a data set with one number of classes). Thin lines are 95%"
        " intervals."
    )
    chart = (bars + intervals + values).properties(height=alt.Step(36))
    return finish(chart, title, f"A bar for the accuracy of each stage. {title}.", method)


# %% jupyter={"source_hidden": true} tags=["remove-input"]
if charted.empty:
    say(NOT_RUN)
else:
    costs = cost_of_each_stage(charted)
    mean = costs.set_index("stage")["mean"]
    local, rows, late = mean.get("S1", np.nan), mean.get("rows", np.nan), mean.reindex(["S2", "S3"]).max()
    if np.isfinite([local, rows, late]).all():
        lead = "Whom you trust matters more than" if rows - local > late - rows else "Whom you trust matters less than"
        say(
            f"**{lead} where the noise goes.** At ε = {epsilon:g}, noise on the input leaves an accuracy of {local:.0%}"
            " on our tasks if nobody may see the raw table. A *curator* is someone who may. If they publish made-up,"
            f" *synthetic* rows that resemble it, a model trained on those scores {rows:.0%}. Adding the noise later,"
            f" which also needs a curator, leaves {late:.0%}, against {mean['none']:.0%} with no privacy. The chapter"
            " on [trust](trust.ipynb) covers the cases in between."
        )
    cost_chart(costs).display()

# %% [markdown]
# ## What else we found
#
# Zhao, Kaafar and Kourtellis compared the three stages in [*Not one but many
# Tradeoffs*](https://doi.org/10.1145/3411495.3421352) (CCSW 2020, doi:10.1145/3411495.3421352). Their methods do not
# really share one guarantee. So this book runs their study twice: as published, and with methods whose guarantees are
# equal and hold, which we call *sound*. A name such as `s3-nb` gives a stage and a model: `nb` is Naive Bayes, and
# `nn` a neural network.

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show how these are worked out"} tags=["hide-input"]
found = []
if not at_epsilon.empty:
    by_task = at_epsilon.groupby([*TASK, "method"])["accuracy"].mean().unstack()
    wins = " and ".join(f"`{name}` on {count}" for name, count in by_task.idxmax(axis=1).value_counts().items())
    found.append(
        f"We compared the paper's four methods, made sound, on {len(by_task)} tasks at ε = {epsilon:g}. The"
        f" [most accurate](recommendations.ipynb) is {wins}."
    )

synthetic = trials[(trials["dataset"] == "synthetic") & trials["method"].isin(["paper-s3-nb", CLASS_SIZED])]
points = inflections(synthetic).dropna(subset="epsilon").sort_values("classes")
if points["method"].nunique() == 2:
    published, corrected = (points[points["method"] == name] for name in ("paper-s3-nb", CLASS_SIZED))
    fewest, most = corrected.iloc[0], corrected.iloc[-1]
    found.append(
        "The paper's winner, S3 Naive Bayes, gets half way from guessing to its best at ε ="
        f" {two_digits(published['epsilon'].min())} to {two_digits(published['epsilon'].max())} whatever the number of"
        " classes, but only by adding too little noise. [Correct that alone](accuracy.ipynb), and half way takes ε ="
        f" {two_digits(fewest['epsilon'])} with {fewest['classes']} classes and {two_digits(most['epsilon'])} with"
        f" {most['classes']}."
    )

private = sound[sound["epsilon"] <= 1]
if not private.empty:
    advantage = private.groupby([*TASK, "method", "epsilon"])["salem_mi"].mean().max()
    found.append(
        "Asked who was in a sound method's training data, at ε up to 1, the paper's attack is right at most"
        f" {(1 + advantage) / 2:.1%} of the time, where a coin gets 50%. That is no proof of safety, for"
        " [stronger attacks](strong_attacks.ipynb) exist."
    )

if profile == "published":
    tables = load_results([plan.folder for plan in BOOSTING_PLANS if plan.classes[0]], profile)[0].query("epsilon == 1")
    auc = tables.groupby("method")["roc_auc"].mean()
    found.append(
        f"The paper leaves out the model that people use on tables. On {tables['folder'].nunique()} real tables at"
        f" ε = 1, [private boosted trees](boosting.ipynb) have a mean AUC of {auc['s2-gbt']:.3f}, against"
        f" {auc['s3-nb']:.3f} for Naive Bayes at S3, and {tables['yardstick_roc_auc'].mean():.3f} for ordinary"
        " boosting."
    )
    images = load_results(["features-pca", "features-cifar100"], profile)[0].query("epsilon == 1 and classes == 100")
    best = images.groupby(["folder", "method"])["accuracy"].mean().groupby("folder").max()
    found.append(
        "On images, [the features matter more than the noise](features.ipynb). At ε = 1, our best CIFAR-100 model"
        f" scores {best['features-pca']:.0%} on the paper's features, and {best['features-cifar100']:.0%} behind a"
        " public pretrained network."
    )
found.append(verdicts.tally(verdicts.summary(verdicts.both_runs(trials))) + " [The verdicts](verdicts.ipynb) say why.")
say("\n".join(f"- {sentence}" for sentence in found), note)
show_readers_own(trials, "accuracy")

# %% [markdown]
# ## Try it
#
# Every chapter is a notebook. [Install dpnotes](../book/manual/install.md), and get any page as `.ipynb` from the
# download button at its top. Then open it in JupyterLab, change a cell, and run it again.
#
# This cell trains Naive Bayes on census records, to tell who earns over 50,000 dollars. Most people do not, so compare
# each score with the last line. The *schema* lists each column's public bounds or categories, and an infinite ε turns
# the noise off. *Local* noise is added to each row by itself, with no curator.

# %%
import dpnotes

adult = dpnotes.dataset("adult")
X, y, schema = adult.X, adult.y, adult.schema.coded()

for noise, method, budget in [("none", "s3-nb", float("inf")), ("S3", "s3-nb", 1), ("local S1", "s1-nb", 1)]:
    model = dpnotes.make_method(method, epsilon=budget, schema=schema, random_state=0)
    model.fit(X[:10_000], y[:10_000])
    print(f"noise: {noise:8}  accuracy: {model.score(X[10_000:], y[10_000:]):.1%}")
print(f"always guessing the lower income: {(y[10_000:] == 0).mean():.1%}")

# %% [markdown]
# ## Where to go next
#
# - New to DP? Start with the [primer](primer.ipynb).
# - Checking the paper? Read [the method](method.ipynb), then [the verdicts](verdicts.ipynb).
# - Choosing a method for a table of your own? [Run the study on it](own_table.ipynb), and release a model.
#
# The paper's figures and tables:
#
# | redrawn | shows |
# |---|---|
# | [Figure 1](method.ipynb#three-stages-figure-1) | The three stages |
# | [Figure 2](accuracy.ipynb#as-published-figure-2) | Accuracy loss, synthetic data |
# | [Figure 3](membership.ipynb#as-published-figure-3) | Membership inference, synthetic data |
# | [Figure 4](attributes.ipynb#as-published-figure-4) | Attribute inference, synthetic data |
# | [Figure 5](real_data.ipynb#accuracy-loss-figure-5) | Accuracy loss, real data |
# | [Figure 6](real_data.ipynb#membership-inference-figure-6) | Membership inference, real data |
# | [Figure 7](real_data.ipynb#attribute-inference-figure-7) | Attribute inference, real data |
# | [Figure 8](recommendations.ipynb#by-stage-figure-8) | Averages by stage |
# | [Table 3](recommendations.ipynb#limited-loss-table-3) | Least ε, for a limit on loss |
# | [Table 4](recommendations.ipynb#limited-budget-table-4) | Least loss, for a limit on ε |
