# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Who must be trusted?
#
# **Input noise does badly in our tests. Is that because it comes early, or because it trusts nobody?**

# %% mystnb={"code_prompt_show": "Show the parameters"} tags=["parameters", "hide-cell"]
profile = "published"  # or "quick" or "full", which compute the study on many classes
epsilon = 1.0  # for the ladder, which is always computed; the stored results are at 1
repeats = 10  # of the ladder
attacks = None  # for a computed profile, any attacks to run on that study
jobs = None  # worker processes for a computed profile; by default, one a core
seed = 0
out = None  # where a computed profile keeps its studies; by default runs/PROFILE

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the setup"} tags=["hide-cell"]
from dpbook.notebook import begin, say

begin()

import tempfile

import altair as alt
import numpy as np
import pandas as pd

from dpbook.charts import GREY, colour_of, finish, row_labels
from dpbook.discovery import quietly
from dpbook.parts import Noise, interval
from dpbook.plans import TRUST_PLANS
from dpbook.profiles import load_results, published_path
from dpbook.summaries import means_table
from dpbook.trials import TITLES

folders = [plan.folder for plan in TRUST_PLANS]
many, note = load_results(folders, profile, attacks=attacks, jobs=jobs, seed=seed, out=out)
tables = pd.read_csv(published_path("synthetic-tables.csv")).groupby("table", sort=False).mean().rename(index=TITLES)
unseen = tables[(tables["tuned_on"] == 0) & (tables["classes"] > 0)]

# %% jupyter={"source_hidden": true} tags=["remove-input"]
means = unseen.mean().round(3)
say(
    f"**With a curator, noise on the input costs {means['s2-gbt'] - means['s1-gbt']:.3f} more of AUC than noise in"
    f" training.** On {len(unseen)} real tables at ε = 1, boosted trees have a mean AUC of {means['s1-gbt']:.3f} when"
    f" trained on synthetic rows, and {means['s2-gbt']:.3f} when trained with noise. So what makes input noise dear is"
    " having no curator. This chapter adds trust one step at a time, and measures what each step buys. It ends where"
    " synthetic rows do fall behind, with many classes and few rows.",
    note,
)

# %% [markdown]
# ## One table, one guarantee
#
# Picture a ladder of five rungs, from trusting nobody to trusting a curator. The *analyst* is whoever receives the
# results. An *honest* person adds their noise properly, and tells the analyst nothing more.
#
# Every rung gets the same census rows, and must keep the same promise to whoever sees the result: (ε, δ)
# for one row, against that row being blank. The rungs differ in who else sees something on the way. We score Naive
# Bayes, which can stand on every rung, and boosted trees, which can stand on the top three. AUC is 0.5 for guessing.

# %%
from sklearn.metrics import roc_auc_score

import dpnotes

adult = dpnotes.dataset("adult")
schema, delta = adult.schema.coded(), 1e-5
train, test = np.split(np.random.default_rng(seed).permutation(len(adult.y)), [39_073])
runs = range(seed, seed + repeats)
people, honest = len(train), 0.5  # on rungs 2 and 3, the others may tell the analyst all that they know


def fit(method, epsilon, noise, delta=delta, rows=(adult.X[train], adult.y[train])):
    return dpnotes.make_method(method, epsilon=epsilon, delta=delta, schema=schema, random_state=noise).fit(*rows)


def auc(model):
    return roc_auc_score(adult.y[test], model.predict_proba(adult.X[test])[:, 1])


# %%
ladder = {}  # each run's AUC, by rung and model


def record(rung, kind, models):
    ladder[rung, kind] = [auc(model) for model in models]
    print(f"{rung}, {kind}: AUC {np.mean(ladder[rung, kind]):.3f}")


# %% [markdown]
# ## 1. Nobody
#
# Each person randomises their own row, and sends the result. This is *local* privacy. It is the S1 of the earlier
# chapters, and each of the *n* rows carries a full dose of noise, so a sum of them carries √*n* doses.
#
# - **Assumed:** only that a person's own device draws the noise.
# - **Simulated:** one program plays all the people.

# %%
record("1. Nobody", "Naive Bayes", [fit("s1-nb", epsilon, run) for run in runs])

# %% [markdown]
# ## 2. A shuffler
#
# The reports go through a party that strips off their senders and mixes them. Some of the other reports might then just
# as well have been yours, so each needs less noise. Feldman, McMillan and Talwar prove how much less. If each report is
# ε₀-DP with no δ, and *n* people are honest, then the shuffled reports together are (ε, δ)-DP, with
#
# $$\varepsilon \le \ln\left(1 + 8\sqrt{\frac{e^{\varepsilon_0}\ln(4/\delta)}{n}} + \frac{8e^{\varepsilon_0}}{n}\right)
# $$
#
# provided that $e^{\varepsilon_0} \le n / (16\ln(4/\delta))$. That is their closed form, with a factor just under 1
# left out. Their numerical bound is tighter, so a shuffler can do somewhat better than ours.


# %%
def shuffled_epsilon(local, n):
    if local > np.log(n / (16 * np.log(4 / delta))):
        return local  # the theorem is silent, and each report keeps its own promise
    clones = n / np.exp(local)
    return min(local, np.log(1 + 8 * np.sqrt(np.log(4 / delta) / clones) + 8 / clones))


# %% [markdown]
# Mind the units. Their ε₀ is between *any two rows*, while the ε that we give `s1-nb` is between a row and a blank,
# which are closer. So we read ε₀ off the guarantee, as `local_epsilon`. Their conclusion covers replacing a row by
# anything. A blank row sends the report that a random row would, so their result covers our promise too, with some to
# spare.
#
# The next cell tries larger budgets for `s1-nb`, and keeps the largest that still meets our ε after shuffling.

# %%
few_rows = adult.X[:100], adult.y[:100]  # ε₀ depends only on the schema
budgets = pd.DataFrame({"given to s1-nb": epsilon * np.arange(1, 4, 0.125)})
budgets["ε₀"] = [fit("s1-nb", each, 0, 0, few_rows).guarantee_.local_epsilon for each in budgets["given to s1-nb"]]


def with_a_shuffler(honest):
    is_allowed = [shuffled_epsilon(local, honest * people) <= epsilon for local in budgets["ε₀"]]
    largest = max(budgets["given to s1-nb"][is_allowed], default=epsilon)
    return [fit("s1-nb", largest, run, delta=0) for run in runs]


models = with_a_shuffler(honest)
print(f"Each report has ε₀ = {models[0].guarantee_.local_epsilon:.2f}.")
record("2. A shuffler", "Naive Bayes", models)

# %% [markdown]
# - **Assumed:** the shuffler does not tell the analyst who sent what, and half of the people randomise properly and
#   keep their reports to themselves. If the shuffler tells, you are left with ε₀.
# - **Simulated:** the shuffle. `s1-nb` reads the reports in random order anyway; there is no anonymous channel here.
#
# ## 3. A secure sum
#
# Naive Bayes and our boosting read nothing but sums over the rows, and people can compute a sum without showing its
# terms. Each adds a *mask*, and the masks cancel. Each also adds a small share of the noise. Gaussian variances add, so
# *n* shares of deviation σ/√*n* make one dose of σ, and not √*n* doses. Here they count the high earners.

# %%
rng = np.random.default_rng(seed)
deviation, unit = 4.0, 2**20  # a message is a whole number of 1 / unit
shares = rng.normal(0, deviation / np.sqrt(people), people)
terms = np.round((adult.y[train] + shares) * unit).astype(np.int64)

secrets = rng.integers(-(2**63), 2**63, people)  # each is known to one person and the next, in a ring
messages = terms + secrets - np.roll(secrets, 1)  # arithmetic wraps round at 2⁶⁴, so each is uniformly random

print("The first two messages:", messages[:2])
print(f"Their total gives {messages.sum() / unit:,.1f}. The true count is {adult.y[train].sum():,}.")

# %% [markdown]
# If everyone is honest, this is exactly a curator's noise. But those who side with the analyst can take their own
# shares out again. To be safe against half of them, everyone doubles their variance. We give the methods that total.


# %%
class SharedNoise(Noise):
    """The honest people's shares alone must add up to the noise that is asked for."""

    def __init__(self, seed, honest):
        super().__init__(seed)
        self.honest = honest

    def gaussian(self, values, deviation):
        return super().gaussian(values, deviation / np.sqrt(self.honest))

    def laplace(self, values, scale):
        raise NotImplementedError("Laplace noise is shared out in another way")


# %%
record("3. A secure sum", "Naive Bayes", [fit("s3-nb", epsilon, SharedNoise(run, honest)) for run in runs])
record("3. A secure sum", "boosted trees", [fit("s2-gbt", epsilon, SharedNoise(run, honest)) for run in runs])

# %% [markdown]
# - **Assumed:** the cryptography holds, half of the people are honest and stay online, and the schema is public.
#   Boosting asks hundreds of questions in turn, each of everybody.
# - **Simulated:** all of the protocol. Our people sit in a ring, and share a secret with the person on each side. Those
#   two could together unmask the one between them, so a real protocol shares secrets among many. It copes with people
#   who drop out. It also needs noise on whole numbers, with a proof to match.
#
# ## 4. A curator who publishes rows
#
# Now somebody holds the true table. They publish a synthetic one, on which anyone may train anything, as often as they
# like, at no further cost. The noise is still on the input, so this is S1. `s1-gbt` does it in four steps:
#
# 1. Train `s2-gbt`, on about half of the budget. It will be the *labeller*.
# 2. Count each column's values, with noise. A number's bins are paid for too.
# 3. Three times over, find the pairs of columns that the synthetic rows get most wrong, and count those with noise.
# 4. Draw rows that match those counts, and let the labeller draw each one's label.
#
# It then trains boosted trees on those rows, with no more noise. We train ordinary Naive Bayes on them as well.

# %%
curated = [fit("s1-gbt", epsilon, run) for run in runs]
published = [model.model_.synthesiser.rows(30_000, rng) for model in curated]

record("4. A curator: rows", "Naive Bayes", [fit("s3-nb", np.inf, 0, rows=rows) for rows in published])
record("4. A curator: rows", "boosted trees", curated)

# %% [markdown]
# - **Assumed:** the curator is honest, and is never breached or compelled.
# - **Simulated:** nothing, except that the noise is seeded. `dpnotes release --method s1-gbt` does this.
#
# ## 5. A curator who publishes a model
#
# The same trust, but the whole budget goes to one model. This is S2 or S3.

# %%
record("5. A curator: a model", "Naive Bayes", [fit("s3-nb", epsilon, run) for run in runs])
record("5. A curator: a model", "boosted trees", [fit("s2-gbt", epsilon, run) for run in runs])

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the chart's code"} tags=["hide-input"]
rungs = pd.DataFrame(
    [(*key, *interval(np.array(scores))) for key, scores in ladder.items()],
    columns=["rung", "model", "mean", "low", "high"],
)
bayes = rungs[rungs["model"] == "Naive Bayes"]["mean"].to_numpy()
colours = alt.Scale(domain=["Naive Bayes", "boosted trees"], range=[colour_of("s3-nb"), colour_of("s2-gbt")])
base = alt.Chart(rungs, height=alt.Step(44))
legend = alt.Legend(orient="bottom", title=None)
marks = base.encode(
    x=alt.X("mean", title="AUC on Adult").scale(domain=[0.4, 1], clamp=True),
    y=row_labels("rung", "Who is trusted", grid=True),
    color=alt.Color("model", scale=colours, legend=legend),
)
dots = marks.mark_point(filled=True, opacity=1, size=70).encode(
    shape=alt.Shape("model", legend=legend).scale(domain=colours.domain)
)
chance = base.transform_aggregate(rows="count()").mark_rule(color=GREY, strokeDash=[4, 4]).encode(x=alt.datum(0.5))
title = f"At ε = {epsilon:g}, Naive Bayes has AUC {bayes[0]:.2f} with no trust, and {bayes[1]:.2f} with a shuffler"
subtitle = f"A curator gives it {bayes[-1]:.2f}. Lines are 95% intervals over {repeats} runs. Dashed: guessing."
finish(dots + marks.mark_rule().encode(x="low", x2="high") + chance, title, f"AUC on each rung. {title}.", subtitle)

# %% [markdown]
# The large step is the first one. Once the noise can be pooled, by whatever means, it matters little who pools it or
# what they publish. That is one table with many rows. A shuffler's gain shrinks with fewer people, and its reports
# still carry only a few cells each.
#
# ## Any private model can be made into input data
#
# Why can rung 4 keep up with rung 5? Take any private model. Make up rows from the schema alone, and let the model
# label them. That reads no true row, so the table is exactly as private as the model. And a learner that is flexible
# enough, given enough such rows, learns the model back.


# %%
def as_input_data(model, rows=100_000):
    def made_up(column):
        if isinstance(column, dpnotes.Numeric):
            return rng.uniform(column.lower, column.upper, rows)
        return rng.integers(len(column.categories) + 1, size=rows)  # the last code is for a missing value

    X = np.column_stack([made_up(column) for column in schema.columns])
    return X, 1 * (rng.random(rows) < model.predict_proba(X)[:, 1])


teachers = {method: fit(method, epsilon, seed) for method in ("s2-gbt", "s3-nb", "s3-rf")}
pd.DataFrame(
    {"private model": name, "its AUC": auc(model), "trees on its rows": auc(fit("s2-gbt", np.inf, 0, rows=rows))}
    for name, model in teachers.items()
    for rows in [as_input_data(model)]
)

# %% [markdown]
# So with a curator, the best S1 method need never be far behind the best S2 or S3 method: it can be built from it. No
# ranking of the stages can be a law. These rows look nothing like people, though, and many fall where the model has no
# doubt, which teaches little. `s1-gbt` spends half of its budget on making them lifelike.
#
# ## What the rows keep
#
# Two calls take a raw table to a synthetic one. The noise is fresh, so these rows change from run to run.

# %%
with tempfile.TemporaryDirectory() as folder, quietly():
    dpnotes.release("adult", label="income", method="s1-gbt", epsilon=1, out=folder)
    sample = dpnotes.load(folder).sample(5)
sample[["age", "education", "relationship", "sex", "income"]]

# %% [markdown]
# We set two targets at ε = 1 before measuring. The constants were tuned on nine tables, and then frozen and tried on
# [ten others](../book/manual/rerunning.md#the-tables). Each has a drafted schema, and five splits that train on 80%.
#
# **Labels.** scikit-learn's boosting, trained on 30,000 sampled rows, should give up at most 0.01 of mean AUC against
# `s2-gbt`. Scores are AUC or, for a number, R². In the table, “true rows” is scikit-learn's boosting on the real table,
# with no privacy, and “sampled” is the same learner on synthetic rows. `s1-gbt` is our own trees on synthetic rows. So
# the target compares “sampled” with `s2-gbt`.

# %% jupyter={"source_hidden": true} tags=["remove-input"]
tables = tables.assign(
    tuned=np.where(tables["tuned_on"], "yes", "no"),
    score=np.where(tables["classes"], "AUC", "R²"),
    size=[f"{rows:,.0f} × {columns:.0f}" for rows, columns in zip(tables["rows"], tables["columns"], strict=True)],
    ratio=tables["distance"] / tables["shuffled distance"],
).sort_values("tuned", kind="stable")
lost = tables[tables["classes"] > 0].groupby("tuned").mean(numeric_only=True)
on_many, on_few = (lost["s2-gbt"] - lost[column] for column in ("on sampled rows", "on as many rows"))
say(
    f"On the unseen tables it gives up **{on_many['no']:.3f}**, so the target is"
    f" {'met' if on_many['no'] <= 0.01 else 'missed'}. On the tuning tables, which include the smallest, it gives up"
    f" {on_many['yes']:.3f}. With only as many sampled rows as true ones, those are {on_few['no']:.3f} and"
    f" {on_few['yes']:.3f}: the learner then overfits the drawn labels, so sample plenty."
)
scores = tables[["tuned", "score", "on true rows", "s2-gbt", "s1-gbt", "on sampled rows"]]
scores.rename(columns={"on true rows": "true rows", "on sampled rows": "sampled"})

# %% [markdown]
# **Pairs.** Cut each number into eight equally full bins. For two columns, count the rows that have each combination of
# values. The *distance* is the share of synthetic rows that would have to move for those shares to match the true ones.
#
# The yardstick is the true table with each column shuffled by itself, which keeps every column and destroys every pair.
# The target is a mean distance of at most 0.7 of the yardstick's. It applies to tables of 5,000 rows or more whose
# columns are related. We call them related if shuffling gives over twice the distance that resampling the true rows
# does.

# %% jupyter={"source_hidden": true} tags=["remove-input"]
counted = tables[(tables["rows"] >= 5000) & (tables["shuffled distance"] > 2 * tables["resampled distance"])]
fresh = counted[counted["tuned"] == "no"]
missed = [f"{name} ({ratio:.2f})" for name, ratio in counted["ratio"].items() if ratio > 0.7]
say(
    f"The target is met on **{(fresh['ratio'] <= 0.7).sum()} of {len(fresh)}** unseen tables, whose ratios average"
    f" {fresh['ratio'].mean():.2f}. Among all that count, it is missed on {', '.join(missed) or 'none'}. These are too"
    f" small, or their columns depend too little, to count: {', '.join(tables.index.difference(counted.index))}."
)
tables[["tuned", "size", "distance", "shuffled distance", "ratio"]]

# %% [markdown]
# A ratio over 1 means that the columns' own errors outweigh all that the pairs add. That has two causes. A small or
# wide table has too little budget for each column. And where many rows share a value such as 1.386294, as in
# DoctorContacts and TV16, we find its neighbourhood and not the value, so many of those rows land on the wrong side of
# a cut there. Whole numbers suffer far less from that.
#
# ## Against AIM
#
# AIM is a well-known synthesiser, which also measures what its rows get most wrong, and fits a graphical model to it.
# We ran that of `smartnoise-synth` 1.0.8, at its defaults, on the same rows of Adult at ε = 1. It takes only
# categories, so we gave it bins set by hand, for free, and compare pairs in those bins, the label's included. Both make
# as many rows as they were given. Its own sampler tied unrelated columns together, which cost it much of its accuracy,
# so we draw its rows one by one from the model that it fitted.

# %%
aim = pd.read_csv(published_path("aim.csv"))
figures = aim.groupby(["measure", "method"])["value"].mean().unstack()
pairs = figures.drop(["roc_auc", "seconds"])
pd.DataFrame({"AUC": figures.loc["roc_auc"], "distance": pairs.mean(), "CPU seconds": figures.loc["seconds"]})

# %% jupyter={"source_hidden": true} tags=["remove-input"]
behind = (pairs["s1-gbt"] - pairs["AIM"]).sort_values(ascending=False)
worst = [f"{name} (AIM {pairs['AIM'][name]:.3f}, ours {pairs['s1-gbt'][name]:.3f})" for name in behind.index[:3]]
say(
    f"With {aim['repeat'].nunique()} run of each, boosting on our rows scores"
    f" {figures.loc['roc_auc', 's1-gbt'] - figures.loc['roc_auc', 'AIM']:+.3f} of AUC against AIM's, and ours take"
    f" 1/{figures.loc['seconds', 'AIM'] / figures.loc['seconds', 's1-gbt']:,.0f} of the CPU time. A few thousandths of"
    " AUC may be chance, and another implementation of AIM may be much quicker."
    f" **AIM keeps {(behind > 0).sum()} of the {len(behind)} pairs better**, most of all {'; '.join(worst)}. It gives"
    " pairs its whole budget, so prefer it if they matter more than a label does."
)

# %% [markdown]
# ## Where rows fall behind
#
# The paper's tasks have up to 200 classes, and only 10,000 rows. There, the labeller loses much by having half of the
# budget, and 30,000 drawn rows are too few to hand on all that it knows. So compare `s1-gbt` with `s2-gbt`: the same
# trees, on synthetic rows and on true ones.
#
# `s1-synth` may beat both, but it differs in two more ways. Its learner is logistic regression, and with more than two
# classes its labeller is `s3-nb`, a rule that we chose on these very tasks. The table gives accuracy at ε = 1, and the
# [front page](findings.ipynb) has the mean.

# %%
means_table(many[np.isfinite(many["epsilon"])], "accuracy", ["dataset", "classes"], "method").sort_index()

# %% [markdown]
# ## Exercise
#
# Rungs 2 and 3 assumed that half of the people are honest. Which of them suffers more if only one in a hundred is? At
# what share is each no better than trusting nobody?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
print("The shuffler's theorem needs a few thousand honest people; with fewer, it is rung 1 again.")
print("A secure sum fades slowly. It has no such floor, though: in the end, everyone adds a full dose to every sum.")
pd.DataFrame(
    {
        "honest people": round(share * people),
        "a shuffler": np.mean([auc(model) for model in with_a_shuffler(share)]),
        "a secure sum": np.mean([auc(fit("s3-nb", epsilon, SharedNoise(run, share))) for run in runs]),
    }
    for share in (1, 0.5, 0.1, 0.01, 0.001, 1 / people)
)
