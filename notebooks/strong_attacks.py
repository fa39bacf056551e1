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

# %% mystnb={"code_prompt_show": "Show the parameters"} tags=["parameters", "hide-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
data = "synthetic,adult"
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
from itertools import pairwise, permutations

import altair as alt
import numpy as np
import pandas as pd
from IPython.display import display

from dpbook.audits import load_audits
from dpbook.charts import ADVANTAGE, GREY, band, bands, ceiling_note, finish, in_panels, level, log_x, roc_chart, series
from dpbook.parts import (
    budget_names,
    column_of,
    named_attacks,
    nearest_epsilon,
    non_private_rows,
    private_rows,
    strongest_attack,
)
from dpbook.plans import OTHER_SOUND, STRONG_ATTACKS
from dpbook.profiles import load_results
from dpbook.summaries import NOT_RUN
from dpbook.trials import readers_own
from dpnotes import summarise

folders = [f"attacks-{name}" for name in data.split(",")]
load = partial(
    load_results,
    folders,
    profile,
    classes=classes,
    methods=methods,
    epsilons=epsilons,
    repeats=repeats,
    train_size=train_size,
    attacks=attacks,
    needs=["salem-mi", "yeom-ai", "impute-ai"],
    jobs=jobs,
    seed=seed,
    out=out,
)
trials, note = load()
# These methods were attacked at every budget.
swept = private_rows(trials[(trials["family"] != "library") & ~trials["method"].isin(OTHER_SOUND)])
ATTACKS = [name for name in STRONG_ATTACKS if not name.endswith("-ai")]
if attacks is not None:
    ATTACKS = [name for name in ATTACKS if name in ("salem-mi", *named_attacks(attacks))]
NETWORKS = {"s2-nn": "our network", "paper-s2-nn": "the paper's network"}


def ranked(trials, attack):
    """Each method's mean advantage and its standard error, from the most leaky down."""
    column, by_method = column_of(attack), trials.groupby("method")
    errors = by_method[f"{column}_se"].mean() / np.sqrt(by_method.size())
    return pd.DataFrame({"mean": by_method[column].mean(), "se": errors}).sort_values("mean", ascending=False)


def is_clearly_above(ranking, first, second):
    gap = ranking["mean"][first] - ranking["mean"][second]
    return gap > 2 * np.hypot(ranking["se"][first], ranking["se"][second])


# %% jupyter={"source_hidden": true} tags=["remove-input"]
ours = swept.drop(readers_own(swept).index) if len(readers_own(swept)) < len(swept) else swept
hardest = ours[ours["classes"] == ours["classes"].max()]  # where there is most to find
strongest, compared, reversals = strongest_attack(hardest, ATTACKS), 0, []
for (_, epsilon), own in hardest.groupby(["family", "epsilon"]):
    weak, strong = ranked(own, "salem-mi"), ranked(own, strongest)
    pairs = [pair for pair in permutations(weak.index, 2) if is_clearly_above(weak, *pair)]
    compared += len(pairs)
    reversals += [f"`{a}` and `{b}` at ε = {epsilon:g}" for a, b in pairs if is_clearly_above(strong, b, a)]
reversed_ones = f"{len(reversals)} of them: {'; '.join(reversals)}" if reversals else "none of them"

ranks_survive = (
    f"Taking the methods two at a time, at each budget, the paper's attack finds a clear order in {compared}"
    f" comparisons on {hardest['dataset'].iloc[0]} data. `{strongest}` clearly reverses {reversed_ones}."
)
found = []
for method, title in NETWORKS.items():
    plain = non_private_rows(trials[(trials["method"] == method) & trials["classes"].isin(hardest["classes"])])
    rates = pd.Series({name: plain[f"{column_of(name)}_tpr_at_1pct"].mean() for name in ATTACKS}).dropna()
    if len(rates):
        found.append(
            f"Without privacy, at 1% false positives, `{rates.idxmax()}` finds {rates.max():.1%} of the members of"
            f" {title}, and the paper's attack {rates['salem-mi']:.1%}."
        )
say(
    f"On {hardest['dataset'].iloc[0]} data with {hardest['classes'].max()} classes, the paper's attack has a mean"
    f" advantage of {hardest['salem_mi'].mean():z.2f}, and the best of those described below, `{strongest}`,"
    f" {hardest[column_of(strongest)].mean():z.2f}. Those are means over methods and budgets.",
    ranks_survive,
    " ".join(found),
    note,
)

# %% [markdown]
# ## A better attack, by hand
#
# Some rows are easy, and any model is sure of them. The paper's attack cannot tell those from members. A
# better attacker trains *reference models* in the same way as the target, some with a row and some without,
# and asks which kind the target resembles.
#
# We train nine models, each on a random half of 2,000 rows. The first is the target. The signal is the log-odds that a
# model gives to a row's own label.

# %%
from scipy.special import logsumexp

import dpnotes

synthetic = dpnotes.dataset("synthetic", classes=20)
X, y = synthetic.X[:2000], synthetic.y[:2000]


def log_odds(inside, epsilon):
    model = dpnotes.make_method(
        "s3-nb", epsilon=epsilon, schema=synthetic.schema, random_state=int(rng.integers(2**31))
    )
    log_p, own = model.fit(X[inside], y[inside]).predict_log_proba(X), np.eye(synthetic.classes, dtype=bool)[y]
    return log_p[own] - logsumexp(np.where(own, -np.inf, log_p), axis=1)


# %%
rng = np.random.default_rng(seed)
is_member = rng.permutation(len(y)) < len(y) // 2
inside = rng.permuted(np.tile(np.arange(8)[:, None] < 4, len(y)), axis=0)  # each row is in four of the references

target = log_odds(is_member, epsilon=np.inf)
references = np.array([log_odds(rows, epsilon=np.inf) for rows in inside])

with_row, without_row = references.mean(axis=0, where=inside), references.mean(axis=0, where=~inside)
likelihood_ratio = (target - without_row) ** 2 - (target - with_row) ** 2  # for two Gaussians of one variance

# %% [markdown]
# For each row, we averaged the signal over the references that saw it, and over those that did not. The score is high
# when the target lies nearer to the first average. That is the likelihood-ratio attack, LiRA. Set it against the same
# signal with no references.

# %%
from sklearn.metrics import roc_auc_score

for name, scores in {"the signal alone": target, "against the references": likelihood_ratio}.items():
    threshold = np.quantile(scores[~is_member], 0.99)
    found = (scores[is_member] > threshold).mean()
    print(f"{name}: AUC {roc_auc_score(is_member, scores):.2f}; finds {found:.1%} of members at 1% false positives")

# %% [markdown]
# ## The stored sweep
#
# It runs six membership attacks on each method.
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
# For each method and budget, the last four share one pool of reference models. The published results have eight, and
# each row is in half of them. More would make these attacks stronger still. With so few, `lira` uses one variance for
# all rows. `rmia` uses the references both with and without the row (its *online* form), and takes the model's
# probabilities as they are.
#
# We checked our `lira` against SACRO-ML's on the same scores; [the
# manual](../book/manual/audit.md#agreement-with-another-implementation) has the figures.
#
# Each panel has the paper's attack and the strongest, under the most that the method's ε and δ allow.


# %%
def advantages(trials):
    attacks = dict.fromkeys(["salem-mi", strongest_attack(trials, ATTACKS)])
    means = pd.concat(summarise(trials, column_of(name), ["method", "epsilon"]).assign(attack=name) for name in attacks)
    return means.merge(trials.groupby(["method", "epsilon"], as_index=False)["ceiling"].max())


def advantage_chart(means):
    top = max(0.1, 1.2 * means["mean"].max(), means[means["epsilon"] == means["epsilon"].min()]["ceiling"].median())
    y = alt.Y("mean", title=ADVANTAGE).scale(domain=[-0.1 * top, 1.1 * top], nice=False)
    base = alt.Chart(means).encode(x=log_x(means))
    line = base.mark_line(point=True, clip=True).encode(y=y, **series(means, "attack"))
    ceiling = base.mark_line(color=GREY, strokeDash=[1, 3], clip=True).encode(y="ceiling")
    return in_panels(band(line) + level(line, 0) + ceiling + line, "method", means["method"].unique())


# %%
for dataset, own in swept.groupby("dataset", sort=False):
    means = advantages(own)
    most = means.groupby("attack", sort=False)["mean"].max()
    title = f"On {dataset} data, " + ", and ".join(f"{name} peaks at {top:z.3f}" for name, top in most.items())
    subtitle = f"{bands(means)} {ceiling_note(own)}"
    display(finish(advantage_chart(means), title, f"Advantage against ε for each method. {title}.", subtitle))

# %% [markdown]
# ## Do the rankings survive?
#
# This table ranks the methods by each attack, at the smallest and largest budgets that were run. The sign ≈
# joins methods that lie within two standard errors. In the rows for the paper's methods, names leave off `paper-`.


# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the table's code"} tags=["hide-input"]
def in_order(ranking):
    signs = ["", *(" > " if is_clearly_above(ranking, *pair) else " ≈ " for pair in pairwise(ranking.index))]
    entries = [f"{name.removeprefix('paper-')}\u00a0{mean:z.3f}" for name, mean in ranking["mean"].items()]
    return "".join(sign + entry for sign, entry in zip(signs, entries, strict=True))


ends = swept[swept["epsilon"].isin(swept["epsilon"].agg(["min", "max"]))]
pd.DataFrame(
    {
        "data": dataset,
        "methods": family,
        "ε": epsilon,
        "attack": attack,
        "advantage, in order": in_order(ranked(own, attack)),
    }
    for (dataset, family, epsilon), own in ends.groupby(["dataset", "family", "epsilon"])
    for attack in dict.fromkeys(["salem-mi", strongest_attack(swept[swept["dataset"] == dataset], ATTACKS)])
)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
say(ranks_survive)

# %% [markdown]
# ## Who can be named with confidence
#
# An attacker who accuses people must rarely be wrong. So what matters is the bottom left of the ROC curve:
# how many members are found when only 1% or 0.1% of others are accused. Log scales show that corner.

# %%
roc, _ = load(detail="roc")
roc = roc[roc["classes"] == roc["classes"].max()].sort_values(["epsilon", "method"], ascending=False, kind="stable")
roc = roc[(roc["method"] == "s2-nn") | ((roc["method"] == "paper-s2-nn") & np.isinf(roc["epsilon"]))]
roc["model"] = list(map("{}, {}".format, roc["method"], budget_names(roc["epsilon"])))

ceilings = private_rows(roc).groupby(["model", "fpr"], as_index=False).agg(mean=("ceiling", "max"))
roc_chart(roc, ceilings, panel="model") if len(roc) else say(NOT_RUN)

# %% [markdown]
# Here are the counts behind those rates, for the networks without privacy. The true-positive rate (TPR) is the share of
# members found, and the false-positive rate (FPR) the share of others wrongly accused. Each threshold was chosen on
# other rows, so the false positives are measured, not assumed. Brackets hold 95% intervals (Clopper and Pearson's), on
# the counts from all repeats.

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the table's code"} tags=["hide-input"]
from scipy.stats import binomtest


def counts(trials, attack, percent):
    """True positives, false positives and rows of each kind, over all repeats. None if there are too few rows."""
    column = column_of(attack)
    found = trials[[f"{column}_true_at_{percent}pct", f"{column}_false_at_{percent}pct", f"{column}_rows"]].dropna()
    return tuple(map(int, found.sum())) if len(found) else None


def rate_in_words(trials, attack, percent):
    if counts(trials, attack, percent) is None:
        return "too few rows"
    true, false, rows = counts(trials, attack, percent)
    low, high = binomtest(true, rows).proportion_ci()
    missed = f", so really at {false / rows:.2%} FPR" if 100 * false / rows > 2 * percent else ""
    return f"{true / rows:.2%} ({low:.2%} to {high:.2%}): {true:,} of {rows:,} members, {false:,} others{missed}"


networks = non_private_rows(trials[trials["method"].isin(NETWORKS)])
pd.DataFrame(
    {"data": dataset, "model": NETWORKS[method], "attack": attack, "AUC": own[f"{column_of(attack)}_auc"].mean()}
    | {f"TPR at {percent}% FPR": rate_in_words(own, attack, percent) for percent in (1, 0.1)}
    for (dataset, method), own in networks.groupby(["dataset", "method"], sort=False)
    for attack in ATTACKS
)

# %% [markdown]
# ## Attack, audit and ceiling
#
# Three numbers bracket a method's leak: what the best attack gets on typical rows, what an *audit* gets on the worst
# row that we could build, and what ε allows. An audit, the subject of [the next chapter](audits.ipynb), plants one
# conspicuous row and tries to detect it. Success proves that ε is at least some value. We turn each attack's result
# into such a bound too, so that all three share an axis.
#
# The audits are the stored ones, in every profile. Some methods were attacked only on Adult, where attacks find less,
# so compare only marks that have the same entry in the legend.

# %%
from dpbook.parts import clopper_pearson_bound


def epsilon_shown_by_attacks(trials):
    tries = [counts(own, attack, 1) for _, own in trials.groupby("dataset") for attack in ATTACKS]
    confidence = 1 - 0.05 / len(tries)  # we report the best of several tries
    bounds = [
        clopper_pearson_bound(true, rows, false, rows, 0, confidence) for true, false, rows in filter(None, tries)
    ]
    return max(bounds, default=np.nan) / 2  # a member replaces another row, which is two steps from a blank


# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the chart's code"} tags=["hide-input"]
epsilon, bounds = nearest_epsilon(trials), []
audits = load_audits("published").query("claimed == @epsilon").groupby("method")["proved"].max()
at_epsilon = trials[trials["epsilon"] == epsilon].sort_values(["family", "method"], ascending=[False, True])
for method, own in at_epsilon.groupby("method", sort=False):
    bounds.append(
        (method, f"best attack, on {' or '.join(sorted(set(own['dataset'])))}", epsilon_shown_by_attacks(own))
    )
    bounds.append((method, "audit, worst row", audits.get(method)))
bounds = pd.DataFrame(bounds, columns=["method", "evidence", "epsilon"]).dropna()

dots = alt.Chart(bounds).mark_point(filled=True, opacity=0.9, size=80)
dots = dots.encode(
    x=alt.X("epsilon", title="ε is at least this").axis(tickCount=5),
    y=alt.Y("method", sort=None).axis(title=None, grid=True),
    **series(bounds, "evidence"),
)
claim = alt.Chart(bounds.head(1)).mark_rule(color=GREY, strokeDash=[4, 4]).encode(x=alt.datum(epsilon))
best = bounds.groupby(bounds["evidence"].str.split(",").str[0])["epsilon"].max()
title = (
    f"At a stated ε of {epsilon:g}, attacks on typical rows show at most {best.get('best attack', 0):.2f}, and audits"
    f" up to {best.get('audit', 0):.1f}"
)
finish(
    (claim + dots).properties(height=alt.Step(20)),
    title,
    description=f"Lower bounds on ε for each method. {title}.",
    subtitle="Dashed: what the stated ε allows. A mark to its right contradicts the claim. Marks are 95% lower bounds;"
    " the attack's comes from its TPR at 1% FPR.",
)

# %% [markdown]
# ## What a model teaches about everyone
#
# Attribute inference can succeed with no leak at all: a person's job is easy to guess from their education.
# So we add a baseline, `impute-ai`, an attacker with similar data and **no model**.
#
# A *hit* is a right guess at the hidden column, by `yeom-ai`. In the table:
#
# - `leaked` is the rate of hits on members, minus that on others. It is a leak whatever its sign.
# - `taught` is the rate on others, minus the baseline's. It is what the model tells about everyone. Below zero, the
#   attacker would do better to ignore the model.

# %%
baseline = trials.groupby(["dataset", "repeat"])["impute_ai_outsider_hits"].transform("mean")
hits = trials.assign(members=trials["yeom_ai_member_hits"], others=trials["yeom_ai_outsider_hits"], baseline=baseline)
hits = hits[(hits["method"] == "s2-nn") | (hits["method"].isin(["s3-nb", "paper-s2-nn"]) & np.isinf(hits["epsilon"]))]
hits["budget"] = budget_names(hits["epsilon"])

hits = hits.groupby(["dataset", "method", "budget"], sort=False)[["members", "others", "baseline"]].mean()
hits.assign(leaked=hits["members"] - hits["others"], taught=hits["others"] - hits["baseline"])

# %% [markdown]
# None of this shows that a method is safe. It shows what these attackers achieved. Only the ceiling binds
# every attacker.
#
# ## Exercise
#
# Repeat the attack by hand at ε = 3. Do eight references still help?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
target = log_odds(is_member, epsilon=3)
references = np.array([log_odds(rows, epsilon=3) for rows in inside])
with_row, without_row = references.mean(axis=0, where=inside), references.mean(axis=0, where=~inside)
scores = {
    "the signal alone": target,
    "the likelihood ratio": (target - without_row) ** 2 - (target - with_row) ** 2,
    "the signal less the references' mean": target - references.mean(axis=0),
}
for name, each in scores.items():
    print(f"{name}: AUC {roc_auc_score(is_member, each):.2f}")
