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

from functools import partial

import altair as alt
import numpy as np
import pandas as pd
from IPython.display import display

from dpbook.charts import GREY, TRIANGLES, band, bands, finish, in_panels, level, log_x, log_y, series
from dpbook.parts import private_rows, two_digits
from dpbook.plans import CLASS_SIZED
from dpbook.profiles import load_results
from dpbook.summaries import NOT_RUN, in_words, inflection_table, means_table, show_readers_own
from dpbook.take_off import take_offs
from dpbook.trials import by_family
from dpnotes import inflections, summarise

load = partial(
    load_results,
    profile=profile,
    classes=classes,
    epsilons=epsilons,
    repeats=repeats,
    train_size=train_size,
    attacks=attacks,
    jobs=jobs,
    seed=seed,
    out=out,
)
trials, note = load([data], methods=methods, files={data: path})
paper, sound = by_family(trials)
points = inflections(trials, "acl", by=["method", "classes"])

# %% jupyter={"source_hidden": true} tags=["remove-input"]
answers = []
for method, words in {
    "paper-s3-nb": "The paper's Naive Bayes with S3 noise",
    "s3-nb": "A sound one, whose guarantee holds,",
    "s1-nb": "With sound noise on the input, it",
}.items():
    own = points[points["method"] == method].dropna(subset="epsilon").sort_values("classes")
    if len(own):
        ends = [f"ε = {two_digits(end.epsilon)} with {end.classes} classes" for end in own.iloc[[0, -1]].itertuples()]
        answers.append(f"{words} needs {' and '.join(dict.fromkeys(ends))}.")
say(" ".join(["We ask at what ε a model is half way from guessing to its best.", *answers]), note)

# %% [markdown]
# The synthetic data is 100,000 points spread evenly in a cube of 50 dimensions, labelled by k-means. The
# points never change, only the number of classes, so nothing else can explain a difference between lines.
#
# ## Three budgets, by hand
#
# Fit our S3 Naive Bayes at three budgets, and once with `epsilon=inf`, which turns the noise off.

# %%
import dpnotes


def accuracy(method, epsilon, classes=10, rows=10_000):
    data = dpnotes.dataset("synthetic", classes=classes)
    model = dpnotes.make_method(method, epsilon=epsilon, schema=data.schema, random_state=seed)
    return model.fit(data.X[:rows], data.y[:rows]).score(data.X[-10_000:], data.y[-10_000:])


fits = pd.DataFrame({"epsilon": [0.01, 0.1, 1]})
fits["accuracy"] = [accuracy("s3-nb", epsilon) for epsilon in fits["epsilon"]]
no_privacy = accuracy("s3-nb", np.inf)
print(f"accuracy with no privacy: {no_privacy:.3f}")

# %% [markdown]
# The paper's measure is the **accuracy loss**, ACL: the share of that accuracy which privacy takes away.

# %%
fits["acl"] = 1 - fits["accuracy"] / no_privacy
fits

# %% [markdown]
# Across these budgets the model goes from nearly guessing to nearly its best. The ε that is half way is its
# *inflection point*, which [the method](method.ipynb#measures) defines exactly.
#
# ## The whole grid
#
# The stored sweep does the same for every method, budget and number of classes, several times over. `trials` has a row
# for each fit, and `points` each curve's inflection point. We average over the repeats, which gives a `mean` loss, with
# a 95% interval from `low` to `high`. `guess` is the loss of always predicting the commonest class.

# %%
curve = ["method", "classes"]
guesses = trials.assign(guess=1 - trials["majority_accuracy"] / trials["baseline_accuracy"])

losses = summarise(private_rows(trials), "acl", by=[*curve, "epsilon"])
losses = losses.merge(guesses.groupby(curve, as_index=False)["guess"].mean())
losses = losses.merge(points[[*curve, "epsilon"]].rename(columns={"epsilon": "inflection"}))
losses.head(3)


# %%
def loss_curves(losses):
    """A panel for each method, and a line for each number of classes."""
    by_classes = series(losses, "classes")
    base = alt.Chart(losses).encode(color=by_classes["color"])
    loss = alt.Y("mean", title="Accuracy loss (ACL)")
    line = base.mark_line(point=True).encode(x=log_x(losses), y=loss, shape=by_classes["shape"])
    once = base.transform_filter(alt.datum.epsilon == losses["epsilon"].min())
    guess = once.mark_rule(strokeDash=[4, 4], opacity=0.7).encode(y="guess")
    inflection = once.mark_point(shape="triangle-up", filled=True, size=70, y="height").encode(x="inflection")
    return in_panels(band(line) + guess + level(line, 0) + inflection + line, "method", losses["method"].unique())


# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the code for the title"} tags=["hide-cell"]
def figure(trials):
    own = losses[losses["method"].isin(trials["method"])]
    if own.empty:
        return say(NOT_RUN)
    title, found = "Accuracy loss against ε", own.dropna(subset="inflection").groupby("method")["inflection"]
    if found.ngroups > 1:
        first = found.median().idxmin()
        span = " to ".join(dict.fromkeys(map(two_digits, found.get_group(first).agg(["min", "max"]))))
        title = f"{first} learns at the smallest budgets, with inflection points at ε = {span}"
    subtitle = f"{bands(own)} Dashed levels: the loss of a majority guess.{TRIANGLES}"
    return finish(loss_curves(own), title, f"Accuracy loss against ε on a log scale. {title}.", subtitle)


# %% [markdown]
# ## As published (Figure 2)
#
# Read each panel from right to left: as ε shrinks, the noise grows, and the
# loss climbs from 0 to that of a blind guess. With more classes a guess is worse, so the curve ends higher.
# The question is *where* it climbs.

# %%
figure(paper)

# %% [markdown]
# Here is the ε of each inflection point, with its 95% interval. "None in range" means that the curve is flat within its
# noise, turns outside our budgets, or is not one S shape.

# %%
inflection_table(points[points["method"].isin(paper["method"])], ["classes"])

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
# ## Where the paper puts the point
#
# The paper names far smaller budgets than that table does: 10 for its S2 network, and 0.01 for S3. But it means another
# point. It names the ε at which a curve first beats guessing, which we call the *take-off point*. We place it where the
# curve has come a twentieth of the way from guessing to its best.

# %%
first_rises = take_offs(trials, "acl", by=curve)
inflection_table(first_rises[first_rises["method"].isin(paper["method"])], ["classes"])

# %% [markdown]
# Here are the paper's four values of ε, beside both of our readings. Its authors read theirs off a chart, where a line
# bends at the last budget at which the model still only guesses. Its budgets are up to a factor of 5 apart, so expect
# agreement in order of size, and no closer.

# %% jupyter={"source_hidden": true} tags=["remove-input"]
PRINTED = {"paper-s1-nb": 10, "paper-s1-nn": 100, "paper-s2-nn": 10, "paper-s3-nb": 0.01}  # its section 4.1.1
usable = first_rises[first_rises["method"].isin(PRINTED)]
if data == "synthetic" and len(usable):
    middle = min(usable["classes"], key=lambda count: abs(count - 10))
    side_by_side = pd.DataFrame({"the paper": {name: f"{PRINTED[name]:g}" for name in usable["method"]}})
    for reading, own in {"take-off": first_rises, "half way": points}.items():
        own = own[own["classes"] == middle].itertuples()
        cells = {point.method: in_words(point.epsilon, point.low, point.high) for point in own}
        side_by_side[f"{reading}, {middle} classes"] = pd.Series(cells)
    display(side_by_side.rename_axis("method"))
    ratios = usable["epsilon"] / usable["method"].map(PRINTED)
    near = ratios.between(0.1, 10).groupby(usable["method"]).agg(["sum", "size"])
    counts = ", ".join(f"{row.sum} of {row.size} with `{row.Index}`" for row in near.itertuples())
    say(f"Counting each number of classes, our take-off is within a factor of 10 of the paper's value for {counts}.")

# %% [markdown]
# So most of the gap between the paper's figures and ours is one of definition. **One difference remains, and we have
# not found its reason.** The paper says that its S2 network turns at one ε whatever the number of classes (its Figure
# 2(c)). By either reading ours moves far to the right as classes are added, although we took the network, its training
# and its noise from the authors' code. [Some verdicts](verdicts.ipynb#takeaway-4) rest on that.
#
# ## One thing changed
#
# Is it really its noise rule that keeps S3's lines together? We run the paper's method again, and change only the
# divisor in its sensitivities, from the table's size to the class's. Its other flaws stay. Our sound methods are
# drawn beside it.

# %%
names = {
    "paper-s3-nb": "S3 Naive Bayes as published",
    CLASS_SIZED: "the same, with noise sized to each class",
    "s3-nb": "our S3 Naive Bayes",
    "s2-nn": "our S2 network",
    "s1-nb": "our S1 Naive Bayes",
}
compared = points
if data == "synthetic" and methods is None:
    compared = pd.concat([points, inflections(load(["class-size"], attacks=None)[0], "acl", by=curve)])
compared = pd.concat(compared[compared["method"] == name] for name in names).dropna(subset="epsilon")

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the chart's code"} tags=["hide-input"]
from dpbook.charts import colour_of


def growth_chart(compared):
    growth = compared.sort_values("classes").groupby("method")["epsilon"].agg(lambda own: own.iloc[-1] / own.iloc[0])
    title = "The ε that each method needs, as classes are added"
    if growth.get("paper-s3-nb", 2) < 2 < growth.drop("paper-s3-nb", errors="ignore").min():
        title = "More classes need a larger ε, unless the noise ignores them"
    colours = [GREY if name == CLASS_SIZED else colour_of(name) for name in compared["method"].unique()]
    named = compared.replace({"method": names})
    line = alt.Chart(named).mark_line(point=True)
    line = line.encode(
        x=log_x(named, "classes", "Classes"),
        y=log_y(named, "epsilon", "ε needed to learn (the inflection point)"),
        **series(named, "method", colours),
    )
    subtitle = (
        "Bands are 95% intervals. Compare slopes, not heights: our methods differ from the paper's in more than"
        " their guarantee."
    )
    return finish(band(line) + line, title, f"Inflection points against classes, on log scales. {title}.", subtitle)


growth_chart(compared) if len(compared) else say("No curve turns within these budgets.")

# %% jupyter={"source_hidden": true} tags=["remove-input"]
for method, words in {"paper-s3-nb": "As published", CLASS_SIZED: "With only that rule corrected"}.items():
    own = compared[compared["method"] == method].sort_values("classes")
    if len(own) > 1:
        ends = [f"ε = {two_digits(end.epsilon)} with {end.classes} classes" for end in own.iloc[[0, -1]].itertuples()]
        say(f"{words}, S3 is half way at {', and at '.join(ends)}.")

# %% [markdown]
# ## With equal guarantees

# %%
figure(sound)

# %%
inflection_table(points[points["method"].isin(sound["method"])], ["classes"])

# %% [markdown]
# With a true guarantee, classes must matter. Ten times as many leave a tenth of the rows in each, while one
# row's influence, and so the noise, stays the same.
#
# Our S3 often needs a smaller ε than the paper's, although the paper's adds too little noise. That is because ours
# spends its budget better. The paper's splits ε evenly over every mean and variance, and assumes the worst row for
# each. Ours limits each row's total influence, and spends most of ε on the means. What the flaw changes is whether the
# lines in a panel lie together or apart.

# %% jupyter={"source_hidden": true} tags=["remove-input"]
show_readers_own(trials, "acl", figure)

# %% [markdown]
# ## Loss is not accuracy
#
# ACL compares each model with itself. To choose between models, look at accuracy. These are means over repeats, so they
# differ a little from our single fit above.

# %%
means_table(sound[sound["epsilon"].isin([1, np.inf])], "accuracy", ["classes", "epsilon"], "method")

# %% [markdown]
# ## Clipping's cost, and noise's
#
# Some loss comes from what makes the noise possible: clipping rows and gradients, and for `s1-nn`, training on
# plausible rows that were rebuilt from the noisy ones. The loss at the largest budget is the most that those can cost.
# With many classes the curves are still falling there, so part of it is noise.

# %%
largest = private_rows(trials)["epsilon"].max()
means_table(sound[sound["epsilon"] == largest], "acl", ["classes", "epsilon"], "method")

# %% [markdown]
# ## Exercises
#
# **1.** The noise on a class's sums does not grow with its rows. So can four times the rows make up for a quarter of
# the budget?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
for rows, epsilon in [(2_500, 0.8), (10_000, 0.2), (40_000, 0.05)]:
    loss = 1 - accuracy("s3-nb", epsilon, rows=rows) / accuracy("s3-nb", np.inf, rows=rows)
    print(f"{rows:>6,} rows at ε = {epsilon:<4}: ACL {loss:.2f}")

# %% [markdown]
# **2.** A twentieth is a judgement. How far do the paper's take-off points move if it is a fiftieth, or a tenth?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
moved = pd.concat(take_offs(trials, "acl", curve, share).assign(share=share) for share in (0.02, 0.05, 0.1))
moved.pivot_table("epsilon", "method", "share", aggfunc="median").map(two_digits)

# %% [markdown]
# **3.** Move the noise to the input, with `s1-nb`. What budget does it need to match `s3-nb` at ε = 1?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
print(f"s3-nb at ε = 1: {accuracy('s3-nb', 1):.3f}")
for epsilon in (1, 10, 30, 100):
    print(f"s1-nb at ε = {epsilon}: {accuracy('s1-nb', epsilon):.3f}")
