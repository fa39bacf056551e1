# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Boosted trees
#
# **Does the paper's answer survive the model that wins on tables?**

# %% mystnb={"code_prompt_show": "Show the parameters"} tags=["parameters", "hide-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
data = "adult,bank,mlc-churn,lending-club,diamond-cut,ames,diamond-price,cps1988"
bank = ""  # for a computed profile, the path of each table that you have
mlc_churn = ""
lending_club = ""
diamonds = ""
ames = ""
cps1988 = ""
methods = None  # None keeps the profile's own; otherwise a list, or text such as "s2-gbt,s3-nb"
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

from dpbook import dp_ebm
from dpbook.charts import GREY, band, finish, in_panels, level, log_x, series
from dpbook.parts import nearest_epsilon, private_rows
from dpbook.profiles import load_results, published_path
from dpbook.summaries import NOT_RUN
from dpbook.trials import TITLES
from dpnotes import summarise

files = {"bank": bank, "mlc-churn": mlc_churn, "lending-club": lending_club, "ames": ames, "cps1988": cps1988}
trials, note = load_results(
    [f"boosting-{name}" for name in data.split(",")],
    profile,
    methods=methods,
    epsilons=epsilons,
    repeats=repeats,
    train_size=train_size,
    attacks=attacks,
    jobs=jobs,
    seed=seed,
    files=files | {"diamond-cut": diamonds, "diamond-price": diamonds},
    out=out,
)
epsilon = nearest_epsilon(trials)
if profile == "published":
    peer = pd.read_csv(published_path(dp_ebm.FILE)).merge(trials[["folder", "epsilon", "repeat"]].drop_duplicates())
    trials = pd.concat([trials, peer], ignore_index=True)
trials["table"] = trials["folder"].str.removeprefix("boosting-").map(TITLES).fillna(trials["dataset"])
for measure in ("roc_auc", "log_loss", "r2"):  # a narrowed page may lack a task
    trials = trials.reindex(columns=trials.columns.union([measure, f"yardstick_{measure}"], sort=False))


def scores(measure):
    """Methods by tables, at `epsilon`. The first row is ordinary gradient boosting, with no privacy."""
    at_epsilon = trials[trials["epsilon"] == epsilon].dropna(subset=measure)
    private = at_epsilon.pivot_table(measure, "method", "table", sort=False)
    ordinary = at_epsilon.groupby("table", sort=False)[f"yardstick_{measure}"].mean().rename("no privacy")
    return pd.concat([ordinary.to_frame().T, private]).rename_axis("method")


# %% jupyter={"source_hidden": true} tags=["remove-input"]
auc, log_loss, r2 = (scores(measure).dropna().mean(axis=1) for measure in ("roc_auc", "log_loss", "r2"))
answer = ["An answer needs `s2-gbt` and `s3-nb`, on a table of classes."]
if {"s2-gbt", "s3-nb"} <= set(auc.index):
    answer = [
        f"**{'Not' if auc['s2-gbt'] > auc['s3-nb'] else 'It does'} at ε = {epsilon:g}.** The paper's best trade-off is"
        f" Naive Bayes with noisy parameters. Its sound version, `s3-nb`, has a mean AUC of"
        f" {auc['s3-nb']:.3f}. Private boosted trees, `s2-gbt`, have {auc['s2-gbt']:.3f}, and ordinary boosting with no"
        f" privacy {auc['no privacy']:.3f}. In log-loss, which judges the probabilities and is better when lower, the"
        f" three score {log_loss['s3-nb']:.2f}, {log_loss['s2-gbt']:.2f} and {log_loss['no privacy']:.2f}."
    ]
    by_budget = private_rows(trials).pivot_table("roc_auc", "epsilon", "method")
    if ahead := [f"{each:g}" for each in by_budget.index[by_budget["s3-nb"] > by_budget["s2-gbt"]]]:
        answer.append(f"Naive Bayes does have the better mean AUC at ε = {' and '.join(ahead)}.")
if {"s2-gbt", "s3-lr"} <= set(r2.index):
    answer.append(
        f"For numbers, the trees' mean R² is {r2['s2-gbt']:.2f}, against {r2['s3-lr']:.2f} for noisy least squares and"
        f" {r2['no privacy']:.2f} with no privacy."
    )
say(" ".join(answer), note)

# %% [markdown]
# The paper tries Naive Bayes and a neural network. On tables, most people would reach for gradient boosting, which adds
# up many small trees, each fitted to the errors of those before it.
#
# ## One noisy round
#
# An ordinary tree searches the rows for its best splits, and every search would cost privacy. So we **draw the splits
# at random**, which is free, and pay only for what is in the leaves. Here a tree has one column and three cuts.

# %%
import dpnotes

adult, rng = dpnotes.dataset("adult"), np.random.default_rng(seed)
X, y, is_training = adult.X, adult.y, np.arange(len(adult.y)) < 30_000


def random_leaves(position):
    """Each row's leaf, and the number of leaves. Only the public schema shapes the tree."""
    column = adult.schema.columns[position]
    if isinstance(column, dpnotes.Categorical):
        return X[:, position].astype(int), column.levels
    return np.digitize(X[:, position], np.sort(rng.uniform(column.lower, column.upper, 3))), 4


# %% [markdown]
# Each row has a score, the log-odds of a high income. That gives $p$, the predicted chance of one, and the label $y$ is
# 1 or 0. A leaf needs two sums over its rows. The *gradient* adds up $y - p$, and says which way the scores should
# move. The *curvature* adds up $p(1 - p)$, and says how far.
#
# A row falls in one leaf. It moves that leaf's gradient by at most 1, and its curvature by at most 1/4. For Gaussian
# noise, sensitivity is the straight-line length of the change, so a round's is $\sqrt{1^2 + (1/4)^2}$. And $T$ rounds
# cost exactly as much as one question that is $\sqrt{T}$ times as sensitive.

# %%
ROUNDS = 100


def noisy_sums(scores, leaf, leaves, epsilon, rng):
    p, leaf = 1 / (1 + np.exp(-scores[is_training])), leaf[is_training]
    sums = [np.bincount(leaf, each, leaves) for each in (y[is_training] - p, p * (1 - p))]
    sensitivity = np.sqrt(ROUNDS * (1 + 1 / 16))
    return dpnotes.gaussian_mechanism(sums, sensitivity=sensitivity, epsilon=epsilon, delta=1e-5, random_state=rng)


leaf, leaves = random_leaves(adult.schema.position("age"))
gradients, curvatures = noisy_sums(np.zeros(len(y)), leaf, leaves, 1, rng)
pd.DataFrame({"leaf": range(leaves), "rows": np.bincount(leaf[is_training], None, leaves), "noisy gradient": gradients})

# %% [markdown]
# A leaf's step is its gradient over its curvature. In a small leaf that is noise over noise, so we add a *ridge* to the
# curvature, and small leaves hardly move. Then we repeat, taking the columns in turn.

# %%
from sklearn.metrics import roc_auc_score


def boost(epsilon, ridge=200):
    scores = np.zeros(len(y))
    for number in range(ROUNDS):
        leaf, leaves = random_leaves(number % X.shape[1])
        gradients, curvatures = noisy_sums(scores, leaf, leaves, epsilon, rng)
        scores += (gradients / (curvatures.clip(0) + ridge / epsilon))[leaf]
        if number % 10 == 9 or number < 5:
            yield {"rounds": number + 1, "AUC": roc_auc_score(y[~is_training], scores[~is_training])}


runs = pd.concat(pd.DataFrame(boost(budget)).assign(budget=f"ε = {budget}") for budget in (1, 0.1, 0.03))

# %%
line = alt.Chart(runs).mark_line(point=True)
line = line.encode(x=alt.X("rounds", title="Rounds"), y=alt.Y("AUC").scale(domain=[0.4, 1]), **series(runs, "budget"))
by_hand = runs.query("budget == 'ε = 1'")["AUC"].iloc[-1]
title = f"{ROUNDS} random trees reach an AUC of {by_hand:.3f} at ε = 1"
finish(line + level(line, 0.5, "guessing"), title, f"AUC against rounds. {title}.", "One run each, on unseen rows")

# %% [markdown]
# ## The package's version
#
# `s2-gam` is this loop, with six changes. Each looks only at earlier noisy answers, or is paid for.
#
# - Noisy histograms place the cuts where the values are, however loose the bounds.
# - Columns that have shown a signal get more rounds.
# - The ridge follows from how far the gradients stand out from their noise.
# - Each gradient is scaled up, until its largest possible size is the one that the noise allows for (see the exercise).
# - Where noise is high, a round uses few leaves, and measures only how they differ.
# - Neighbouring leaves are joined by straight lines.
#
# It adds up to one curve for each column, which a person can read. `s2-gbt` also spends about a third of its rounds on
# random trees of depth 3, which can find interactions.

# %%
for method in ("s2-gam", "s2-gbt", "s3-nb"):
    model = dpnotes.make_method(method, epsilon=1, delta=1e-5, schema=adult.schema.coded(), random_state=seed)
    chances = model.fit(X[is_training], y[is_training]).predict_proba(X[~is_training])[:, 1]
    print(f"{method}: AUC {roc_auc_score(y[~is_training], chances):.3f}")

# %% [markdown]
# ## Classes
#
# Every method gets the same 80% of each table, the same bounds, and δ = 10⁻⁵. "No privacy" is scikit-learn's histogram
# gradient boosting on those rows. DP-EBM is the private additive model of `interpret-core`, at its defaults. It takes
# only two classes, and states its own guarantee.
#
# **Our settings were tuned on Adult, Churn, House price and Diamond price**, and on Dry Bean and some made-up tables,
# so expect flattery there. Results on Bank and Loans decided two changes for rare classes. Diamond cut and Wages played
# no part in tuning. Every table gets the same settings, and the [manual](../book/manual/rerunning.md#the-tables) gives
# each table's source.


# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the chart's code"} tags=["hide-input"]
def compare(measure, name, guess, floor):
    """A panel for each table, between guessing and ordinary boosting. A line below `floor` leaves the chart."""
    means = summarise(private_rows(trials), measure, ["table", "method", "epsilon"])
    if means.empty:
        return say(NOT_RUN)
    table = scores(measure)
    base = alt.Chart(means.assign(best=means["table"].map(table.loc["no privacy"]), guess=guess))
    score = alt.Y("mean", title=name).scale(domain=[floor, 1], nice=False)
    line = base.mark_line(point=True, clip=True).encode(x=log_x(means), y=score, **series(means, "method"))
    rule = base.transform_aggregate(best="max(best)", guess="max(guess)").mark_rule(color=GREY, strokeDash=[4, 4])
    chart = band(line) + rule.encode(y="best:Q") + rule.encode(y="guess:Q") + line
    wins = table.drop("no privacy").idxmax().value_counts()
    winners = ", ".join(f"{method} on {count}" for method, count in wins.items())
    title = f"The best {name} at ε = {epsilon:g}, by number of tables: {winners}"
    subtitle = "Bands are 95% intervals. Dashed: ordinary boosting with no privacy, and guessing."
    return finish(in_panels(chart, "table", list(table)), title, f"{name} against ε on each table. {title}.", subtitle)


# %%
compare("roc_auc", "AUC", guess=0.5, floor=0.45)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
by_table = scores("roc_auc").reindex(["no privacy", "s2-gbt"]).dropna(axis=1)
given_up = by_table.loc["no privacy"] - by_table.loc["s2-gbt"]
ahead = given_up < 0
if ahead.any() and not ahead.all():
    say(
        f"Ordinary boosting is not tuned, so it is no ceiling: `s2-gbt` beats it on {', '.join(ahead.index[ahead])}. "
        f"That flatters the mean. At ε = {epsilon:g}, `s2-gbt` gives up {given_up.mean():.3f} of AUC over all these "
        f"tables, but {given_up[~ahead].mean():.3f} over the other {(~ahead).sum()}."
    )

# %% [markdown]
# AUC judges only how the rows are ranked. Log-loss also judges whether a probability of 90% comes true nine times in
# ten, which Naive Bayes' seldom does. Lower is better. `scores`, from the setup, tabulates one measure of the stored
# `trials`, at the budget nearest to ε = 1.

# %%
scores("log_loss")

# %% [markdown]
# Is it the stage, or the model? Here is each stage's best AUC, averaged over the tables, at each budget.

# %%
ours = private_rows(trials[trials["family"] == "sound"]).dropna(subset="roc_auc")
means = ours.groupby(["epsilon", "stage", "method"])["roc_auc"].mean().sort_values().reset_index()
best = means.drop_duplicates(["epsilon", "stage"], keep="last")
cells = [f"{row.roc_auc:.3f} {row.method}" for row in best.itertuples()]
best.assign(cell=cells).pivot(index="epsilon", columns="stage", values="cell")

# %% jupyter={"source_hidden": true} tags=["remove-input"]
winners = means.drop_duplicates("epsilon", keep="last").sort_values("epsilon")
budgets = winners["epsilon"].map("{:g}".format).groupby(winners["method"], sort=False).agg(", ".join)
said = "; ".join(f"`{method}` at ε = {listed}" for method, listed in budgets.items())
caveat = (
    "A stage is only as good as the best model that has been put there. S1 is local here; [the next"
    " chapter](trust.ipynb) gives it a curator, and these trees."
)
say(f"The best method is {said}. {caveat}" if said else NOT_RUN)

# %% [markdown]
# ## Numbers
#
# To predict a number, the gradient is the residual, clipped to a radius so that one row's effect is bounded. The radius
# follows a noisy count of the clipped rows, so neither loose bounds nor a few mansions can set it.
#
# Beside the trees are linear regression from rows that each person randomised (`s1-lr`), from noisy sums of products
# (`s3-lr`), and diffprivlib's (`diffprivlib-lr`). R² is 0 for always predicting the mean, and below 0 for worse.

# %%
compare("r2", "R²", guess=0, floor=-0.2)

# %%
scores("r2")

# %% [markdown]
# ### Clipping loses the mean
#
# R² can hide a fault that ruins a forecast of total costs. Most insurance claims are 0 and a few are large, so clipping
# cuts far more from the residuals above a prediction than from those below. Training then settles too low, however
# little noise there is. Here it is with no noise at all, for a model that is one constant.

# %%
risk = rng.random((30_000, 1))
claims = (rng.random(len(risk)) < 0.15 * risk[:, 0]) * rng.lognormal(7, 0.8, len(risk)).clip(max=20_000)
for radius in (300, 1000, 3000):
    constant = 0
    for _ in range(100):
        constant += np.clip(claims - constant, -radius, radius).mean()
    print(f"clipped at {radius:>5,}, it predicts {constant / claims.mean():.0%} of the mean claim")

# %% [markdown]
# A wider radius would add noise to every leaf of every tree. But the mean is only one number. So `s2-gbt`, `s2-gam` and
# `s3-lr` end with a single noisy sum of the residuals, whose cap reaches far into the tail, and stretch the model to
# make that sum 0. The sum is noisy too, so watch how the repair fades as ε shrinks.

# %%
schema = dpnotes.Schema([dpnotes.Numeric("risk", 0, 1)], outcome=dpnotes.Numeric("claim", 0, 20_000))
for budget in (0.1, 1, 10):
    models = (dpnotes.make_method("s2-gbt", epsilon=budget, schema=schema, random_state=run) for run in range(10))
    shares = [model.fit(risk, claims).predict(risk).mean() / claims.mean() for model in models]
    print(f"at ε = {budget:g}, ten fits predict {min(shares):.0%} to {max(shares):.0%} of the mean claim")

# %% [markdown]
# ## Where it falls short
#
# - Random splits cannot home in on a narrow pattern. Even with no noise, these trees are not ordinary boosting, so some
#   of the gap at a large ε is the price of never looking at the rows.
# - The mean is matched over all the rows, not within each group, and only where the rows outweigh the noise.
# - With few rows and many columns, most of the budget goes on finding the columns that matter.
# - Except on Adult, the bounds here were drafted from the rows, and given to every method alike. [Finding them
#   privately](discovery.ipynb) costs a little more.
#
# ## Exercise
#
# The noise is sized for a gradient of 1, yet a row with $p = 0.5$ can only ever give 0.5. Divide each gradient and
# curvature by $\max(p, 1 - p)$. What is the sensitivity now, and does it help at a small ε?


# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
def last_auc(budget):
    return np.mean([list(boost(budget))[-1]["AUC"] for _ in range(2)])


before = last_auc(0.1)


def noisy_sums(scores, leaf, leaves, epsilon, rng):
    p, leaf = 1 / (1 + np.exp(-scores[is_training])), leaf[is_training]
    sums = [np.bincount(leaf, each / np.maximum(p, 1 - p), leaves) for each in (y[is_training] - p, p * (1 - p))]
    sensitivity = np.sqrt(ROUNDS * (1 + 1 / 4))  # the gradient is still at most 1, and the curvature now at most 1/2
    return dpnotes.gaussian_mechanism(sums, sensitivity=sensitivity, epsilon=epsilon, delta=1e-5, random_state=rng)


print(f"AUC at ε = 0.1: {before:.3f} before, and {last_auc(0.1):.3f} now. The weight ignores y, so adds no bias.")
