# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Discovering a schema
#
# **Can a model be released from a raw table, with its categories and bounds inside ε? At what price?**

# %% mystnb={"code_prompt_show": "Show the parameters"} tags=["parameters", "hide-cell"]
profile = "published"  # "published" reads the stored sweep, "quick" runs a small one, and "full" runs it all
files = ""  # for a computed profile, other tables: what `python -m dpbook --data` takes, joined by commas
seed = 0  # for the cells that run live

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the setup"} tags=["hide-cell"]
from dpbook.notebook import begin, say

begin()

import tempfile

import altair as alt
import numpy as np
import pandas as pd

import dpnotes
from dpbook.charts import GREY, band, finish, in_panels, level, log_x, series
from dpbook.discovery import load_sweep, quietly
from dpbook.parts import STRENGTH_FOR_TREES, adult_frame, interval, with_interval
from dpnotes import summarise

sweep = load_sweep(profile, dict(pair.split("=", 1) for pair in files.split(",") if pair))
sweep["cost"] = sweep["reviewed"] - sweep["discovered"]
sweep["measure"] = sweep["task"].map({"classification": "AUC", "regression": "R²"})


def mean_cost(trials):
    """Each table counts once, and the interval is over repeats, taken to be independent from table to table."""
    by_table = trials.groupby(["table", "repeat"])["cost"].mean().groupby("table").agg(["mean", "sem"])
    mean, half = by_table["mean"].mean(), 2 * np.linalg.norm(by_table["sem"]) / len(by_table)
    return f"{mean:z.3f} ({mean - half:z.3f} to {mean + half:z.3f})"


# %% jupyter={"source_hidden": true} tags=["remove-input"]
smallest = sweep.groupby(["table", "rows"])["smallest_class"].transform("mean")
ample = sweep[(sweep["epsilon"] == 1) & (sweep["rows"] >= 3000) & ((smallest >= 200) | (sweep["measure"] == "R²"))]
prices = [
    f"**{mean_cost(own)}** of {measure}, over {own['table'].nunique()} table{'s' * (own['table'].nunique() > 1)}"
    for measure, own in ample.groupby("measure")
]
say(
    "It can. Count each distinct value in a column, with noise, and publish only those that pass a threshold. At ε ="
    f" 1, with 3,000 rows or more and at least 200 in each class, that loses on average {', and '.join(prices)}. The"
    " price includes the rows that are held out to measure the model. Small tables and rare classes pay much more.",
    f"*This page shows the **{profile}** profile: {len(sweep):,} comparisons, "
    f"{'read from a file' if profile == 'published' else 'run live'}. Brackets hold 95% intervals.*",
)

# %% [markdown]
# ## The leak
#
# A model needs a *schema*: each column's categories or bounds. The easy way to get one is to read it off the rows, and
# it is published with the model. Here is that draft for one column of Adult, with and without one person.

# %%
adult = adult_frame()
countries = adult["native-country"].dropna()
rarest = countries.value_counts().idxmin()
without = countries.drop(countries.index[countries == rarest][0])

print("only the first draft lists:", set(countries) - set(without))

# %% [markdown]
# Anyone who knows where that person was born can read off the schema that they are in the table. No ε in the training
# helps, since the attacker never looks at the model.
#
# A cut-off does not mend it. `dpnotes.schema` drafts only the categories that 10 rows share. But an attacker who knows
# of nine learns of the tenth.

# %%
holders = adult.index[adult["workclass"] == "Never-worked"]
others = adult.drop(holders)[:2000]


def drafted(table):
    with quietly():
        return set(dpnotes.schema(table[["workclass", "income"]], label="income").schema.columns[0].categories)


with_ten, with_nine = (drafted(pd.concat([others, adult.loc[holders[:count]]])) for count in (10, 9))
print("only the draft with the tenth person lists:", with_ten - with_nine)

# %% [markdown]
# ## A threshold with noise
#
# Noise on the counts is not enough either, because the *list* of what was counted gives the person away. So add the
# noise, and then publish only the *spellings* whose noisy count is high. A spelling is any distinct text in a column,
# such as "Mexico".
#
# A spelling that one row alone holds has a count of 1. Put the threshold so far above 1 that noise carries it over with
# a chance of only δ₁. Any spelling that somebody else holds is in the table with or without our person, so Gaussian
# noise protects its count as usual. That costs some (ε, δ), and the threshold adds δ₁ to the δ.

# %%
from scipy.stats import norm

rng = np.random.default_rng(seed)
deviation, delta_1 = 20, 1e-6
threshold = 1 + deviation * norm.isf(delta_1)


def frequent(counts):
    counts = counts.sort_index()  # the order of first appearance would tell of the first rows
    noisy = counts + rng.normal(scale=deviation, size=len(counts))
    return noisy.index[noisy > threshold]


counts = countries.value_counts()
print(f"threshold {threshold:.0f}: {len(frequent(counts))} of {len(counts)} countries are published")

# %% [markdown]
# Run it many times, and see how often each country gets out. The line is what the normal distribution predicts.

# %%
from scipy.stats import binomtest

runs = 300
times = pd.Series(np.concatenate([frequent(counts) for _ in range(runs)])).value_counts()
chances = pd.DataFrame({"rows": counts, "times": times}).fillna(0).astype(int)
chances["published"] = chances["times"] / runs
chances[["low", "high"]] = [binomtest(each, runs).proportion_ci() for each in chances["times"]]
theory = pd.DataFrame({"rows": np.geomspace(1, counts.max(), 200)})
theory["published"] = norm.sf(threshold - theory["rows"], scale=deviation)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
x, y = log_x(theory, "rows", "Rows that have the country"), alt.Y("published", title="Share of runs that publish it")
line, dots = alt.Chart(theory).mark_line(color=GREY).encode(x, y), alt.Chart(chances).encode(x)
times_out = chances["times"][rarest]
title = f"A country with {threshold:.0f} rows gets out half the time; the rarest did in {times_out} of {runs} runs"
bars = dots.mark_rule(color="#0072B2").encode(y="low", y2="high")
finish(
    line + bars + dots.mark_point(color="#0072B2", filled=True).encode(y),
    title,
    f"How often each country is published, against its number of rows. {title}.",
    "Each dot is a country, with a 95% interval.",
)

# %% [markdown]
# A release does this for all p columns at once. One row then adds 1 to each of p counts, so the sensitivity is √p, and
# each column gets δ₁ / p. It also skips spellings that only one row has. It still needs the threshold, since one person
# can turn a count of 1 into 2. The label gets a query of its own, so that a rare class is found.
#
# The number of rows needs noise too. An attacker who knows everyone else could read off an exact count whether our
# person is there. So a release starts with a noisy count, and takes all its settings from that.
#
# ## Bounds
#
# The largest value in a column is one person's too. For numbers we can fix the bins beforehand, one for each power of
# 4, and that list gives nobody away. The cut-off below only skips bins that hold little but noise.

# %%
edges = 4.0 ** np.arange(-4, 16)
gains = adult["capital-gain"]
noisy = np.histogram(gains, edges)[0] + rng.normal(scale=deviation, size=len(edges) - 1)
filled = np.flatnonzero(noisy > 4 * deviation)

print(f"the gains above 0 lie mostly between {edges[filled[0]]:,.0f} and {edges[filled[-1] + 1]:,.0f}")

# %% [markdown]
# A release then looks closer, twice, with even cells inside that range. Types, the decimal mark and the order of dates
# come from noisy counts in the same way. The [manual](../book/manual/releasing.md) has each step, and the proof.
#
# ## The whole release
#
# One call does all of it, trains a model, and measures that on rows that it held out. Its noise is fresh, so these
# figures change from run to run. Measuring needs no share of the budget, since each row is either trained on or held
# out, and never both.

# %%
with tempfile.TemporaryDirectory() as folder, quietly():
    released = dpnotes.release(adult, label="income", unit="person", epsilon=1, out=folder)

say(*released.quality.sentences()[:2])
pd.DataFrame(released.shares, columns=["what the budget went to", "share"])

# %% [markdown]
# ## The price
#
# We compare two releases from the same rows, and score both on rows that neither saw. One has no schema. The other is
# `s2-gbt` with the best schema that an owner could bring: drafted from the whole table, and free. It also holds out no
# rows, so it does not learn how good it is.
#
# With more than two classes, AUC is each class's against the rest, averaged. A class that was not discovered scores
# 0.5.
#
# `sweep` has a row for each comparison. `reviewed` is the score with the free schema, and `cost` is that less the score
# with none.


# %%
def price_chart(trials, field, title):
    summary = summarise(trials, "cost", ["measure", "table", field])
    y = alt.Y("mean", title="Lost with no schema").scale(domain=[-0.05, 0.2], clamp=True)
    line = alt.Chart(summary).encode(log_x(summary, field, title), y, **series(sweep, "table", COLOURS))
    layers = band(line) + level(line, 0) + line.mark_line().encode(shape=alt.value("circle")) + line.mark_point()
    return in_panels(layers, "measure", sorted(summary["measure"].unique()), height=240)


COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#999933", "#8877EE", "#CC3355", "#888888"]
by_rows = sweep[sweep["epsilon"] == 1]
by_epsilon = sweep[sweep["rows"] == 3000]
fewest, most = (by_rows[by_rows["rows"] == by_rows.groupby("table")["rows"].transform(end)] for end in ("min", "max"))


# %% jupyter={"source_hidden": true} tags=["remove-input"]
def auc_lost(trials):
    return f"{trials[trials['measure'] == 'AUC'].groupby('table')['cost'].mean().mean():z.3f}"


title = f"The mean AUC lost goes from {auc_lost(fewest)} on 1,000 rows to {auc_lost(most)} on the most"
bands = "Bands are 95% intervals over repeats, and stop at the edges of the chart."
finish(price_chart(by_rows, "rows", "Rows"), title, f"The price against rows. {title}.", f"At ε = 1. {bands}")

# %% jupyter={"source_hidden": true} tags=["remove-input"]
low, high = by_epsilon["epsilon"].min(), by_epsilon["epsilon"].max()
at_low, at_high = (auc_lost(by_epsilon[by_epsilon["epsilon"] == each]) for each in (low, high))
title = f"On 3,000 rows, the mean AUC lost goes from {at_low} at ε = {low:g} to {at_high} at ε = {high:g}"
finish(price_chart(by_epsilon, "epsilon", "ε"), title, f"The price against ε. {title}.", bands)

# %% [markdown]
# Here is each table at ε = 1, with the most rows that were tried. Discovery's constants were tuned on some of them.
# Part-time work and Diamond price were not, but they share their rows with Wages and Diamond cut.

# %%
prices = summarise(most, "cost", ["table", "tuned_on", "measure", "rows"])
prices["lost"] = prices["measure"] + " " + with_interval(prices)
prices["tuned on"] = prices["tuned_on"].map({True: "yes", False: "no"})
prices[["table", "tuned on", "rows", "lost"]]

# %% jupyter={"source_hidden": true} tags=["remove-input"]
refused = sweep[sweep["discovered"].isna()].groupby(["table", "rows", "epsilon"]).size()
cases = [
    f"{table} with {rows:,} rows at ε = {epsilon:g} ({times})" for (table, rows, epsilon), times in refused.items()
]
untuned = ample[~ample["tuned_on"] & (ample["measure"] == "AUC")]
say(
    f"Measured as at the top of this page, but only on {', '.join(untuned['table'].unique())}, which played no part in"
    f" tuning, the AUC lost is {mean_cost(untuned)}."
    if len(untuned)
    else "",
    f"{refused.sum()} releases were refused, as too small or for want of a second class, and are in no mean on this "
    f"page: {'; '.join(cases)}."
    if cases
    else "No release was refused.",
)

# %% [markdown]
# ## Which method?
#
# Trying methods on the rows and keeping the best would be a leak of its own. The choice has to follow from what is
# public, or already paid for, as the noisy count is.
#
# A boosted model learns from noisy sums over the rows. With n rows, a sum's signal grows as n. If one query with the
# whole budget gets noise of deviation σ, then sharing the budget among p columns makes that σ√p. So what a table can
# teach depends on one number, which we call its *strength*:
#
# $$\text{strength} = \frac{n}{\sigma \sqrt{p}}.$$
#
# `s2-gam` fits one curve for each column. `s2-gbt` gives some of its rounds to trees of three columns, which cut the
# rows into eight leaves, each with less signal. Does it take a strong table to make those pay? A release takes `s2-gam`
# below a strength of 100, which is the line in the chart, and `s2-gbt` from there on. The sweep fitted both with the
# same schema; `reviewed_additive` is the score of `s2-gam`.

# %%
sweep["gain"] = sweep["reviewed"] - sweep["reviewed_additive"]
steps = np.floor(np.emath.logn(3, sweep["strength"] / STRENGTH_FOR_TREES))
sweep["nearest"] = STRENGTH_FOR_TREES * 3 ** (steps + 0.5)
sweep["tables"] = np.where(sweep["tuned_on"], "used for tuning", "not used for tuning")
gain = summarise(sweep, "gain", ["tables", "nearest"])
sweep["is_strong"] = sweep["strength"] >= STRENGTH_FOR_TREES
weak, strong = (interval(own.groupby("repeat")["gain"].mean()) for _, own in sweep.groupby("is_strong"))

# %% jupyter={"source_hidden": true} tags=["remove-input"]
y = alt.Y("mean", title="AUC or R² that trees add")
line = alt.Chart(gain).encode(log_x(gain, "nearest", "Strength"), y, **series(gain, "tables"))
cut = alt.Chart(gain).transform_aggregate(rows="count()").mark_rule(color=GREY).encode(x=alt.datum(STRENGTH_FOR_TREES))
title = f"Trees add {weak[0]:z.3f} on average below a strength of {STRENGTH_FOR_TREES}, and {strong[0]:z.3f} above it"
finish(
    band(line) + level(line, 0) + cut + line.mark_line().encode(shape=alt.value("circle")) + line.mark_point(),
    title,
    f"What s2-gbt gains over s2-gam, against strength. {title}.",
    "Strengths are grouped by factors of 3. Bands are 95% intervals over repeats.",
)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
by_table = summarise(sweep, "gain", ["is_strong", "table"])
clear = by_table[by_table["low"] > 0]
on_weak, on_strong = (
    ", ".join(f"{row.table} ({row.mean:.3f})" for row in clear[clear["is_strong"] == side].itertuples()) or "no table"
    for side in (False, True)
)
opening = "**On average, we cannot tell the two sides apart.** " if weak[2] >= strong[1] else ""
say(
    f"{opening}The intervals are {weak[1]:z.3f} to"
    f" {weak[2]:z.3f} below the line, and {strong[1]:z.3f} to {strong[2]:z.3f} above it. Table by table, trees are"
    f" clearly ahead on {on_weak} below the line, and on {on_strong} above it.",
    f"So the rule is a tie-break, and not a law. Below {STRENGTH_FOR_TREES} a release takes `s2-gam`, since a person"
    " can read its curves. From there on it takes `s2-gbt`, for the few tables where that gains. Nothing here singles"
    f" out {STRENGTH_FOR_TREES} itself. If you want curves on a strong table, ask for `s2-gam`: on most you will lose"
    " little.",
)

# %% [markdown]
# ## What to take with you
#
# - A schema that was read off the rows can give a person away, whatever ε the model has.
# - A threshold on noisy counts finds what many people share, and costs a little δ.
# - What few people share is lost. If a rare class matters and its name is no secret, declare it with `--classes`.
#
# ## Exercises
#
# **1.** Lower δ₁ from 10⁻⁶ to 10⁻⁹. How much does the threshold rise?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
for each in (1e-6, 1e-9):
    print(f"δ₁ = {each:g}: {1 + deviation * norm.isf(each):.0f} rows")

# %% [markdown]
# **2.** One person has 500 rows, all with the same rare country. Does `frequent` protect them?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
is_named = "Atlantis" in frequent(pd.concat([countries, pd.Series(["Atlantis"] * 500)]).value_counts())
print(f"named: {is_named}. The guarantee is for a row, so a release asks for its unit. --person counts each once.")
