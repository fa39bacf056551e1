# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Your own table
#
# **You have a spreadsheet of people. How do you get from there to a model that you may publish?**
#
# One call can do it: `release`, given the table, its label, its unit and an ε. A study beforehand shows what each ε
# would cost. Afterwards, a ledger keeps count, a card goes to a reviewer, and an exported file goes to whoever runs the
# model. This page does each from Python, on Adult. Every step is also [a command](../book/manual/commands.md). It is
# computed live, in every profile, except for the last chart.

# %% mystnb={"code_prompt_show": "Show the parameters"} tags=["parameters", "hide-cell"]
profile = "published"  # every profile gives the same page
epsilons = [0.1, 1, 10]
repeats = 3
attacks = ["salem-mi", "yeom-ai"]
jobs = None  # worker processes; by default, one a core
seed = 0

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the setup"} tags=["hide-cell"]
from dpbook.notebook import begin, say

begin()

import tempfile
from pathlib import Path

scratch = tempfile.TemporaryDirectory()
folder = Path(scratch.name)

# %% [markdown]
# ## The table
#
# Any DataFrame will do, or the path of a CSV, Excel or Parquet file. We keep a few columns, so that the
# page stays short.

# %%
import dpnotes
from dpbook.parts import adult_frame

columns = ["age", "education-num", "marital-status", "sex", "hours-per-week", "income"]
people = adult_frame()[columns].sample(12_000, random_state=seed)
people.head(3)

# %% [markdown]
# A release must be told what to protect. Here each row is a different person, so we will say `unit="person"`. If one
# person can have several rows, give `person="COLUMN"` to each call instead, as the last section does.
#
# ## 1. Study it
#
# A study trains each method at each ε, scores it and attacks it. Your own scikit-learn estimators can join
# in. One with an `epsilon` parameter is run at every budget, and its guarantee is shown as "declared, not
# verified". One without, like this one, is a non-private yardstick.

# %%
from sklearn.ensemble import HistGradientBoostingClassifier

results = dpnotes.study(
    people,
    label="income",
    methods=["s1-nb", "s2-lr", "s3-nb", ("boosting", HistGradientBoostingClassifier(max_iter=30))],
    epsilons=epsilons,
    repeats=repeats,
    attacks=attacks,
    jobs=jobs,
    seed=seed,
    secret="marital-status",  # the column that attribute inference aims at
    out=folder / "study",
)
results

# %% [markdown]
# The folder now holds `report.html`: a page for whoever must decide. It recommends one method and ε, and shows what
# that choice costs, what it promises and what the attacks found. **A study reads the true data, so its results are not
# private.** Keep them inside your organisation.
#
# ## 2. Take a recommendation
#
# Say what you can bear: a loss of accuracy, an ε, or an attacker's advantage. An advantage runs from 0, for guessing,
# to 1. A limit on it covers *every* possible attacker, not just ours. It is a worst case, so the numbers look large:
# 0.7 admits ε = 1 and no larger budget here. Unless you ask, no ε above 10 is advised.

# %%
advice = dpnotes.recommend(results, max_advantage=0.7)
advice

# %% [markdown]
# Most people in this table have the lower income, so accuracy flatters a model that ignores the rest.
# Another measure may choose another method.

# %%
dpnotes.recommend(results, max_advantage=0.7, metric="balanced_accuracy").method

# %% [markdown]
# ## 3. Release
#
# Every release spends privacy, so first start a *ledger*: a file that adds up the releases from these people, and
# refuses one that would pass your limit. It can also divide that limit among the releases that you plan.
#
# Do not expect its figures to add up. Adding budgets is safe but pessimistic: Gaussian noise costs less than that, and
# the ledger counts the true cost. So two releases can each have more than half of the limit.

# %%
ledger = folder / "ledger.json"
dpnotes.ledger(ledger, limit=2 * advice.epsilon, releases=2)

# %% [markdown]
# A model needs a *schema*: each column's type, with its bounds or its categories. The schema is published with the
# model, so if it were read off the data, the oldest person's age would be out in the open. Given none, a release finds
# one with noise, inside its budget. It also chooses a method from the table's shape, and holds some rows out to measure
# the model. A dry run shows that plan, and spends nothing.

# %%
options = {"label": "income", "unit": "person", "epsilon": advice.epsilon, "ledger": ledger}
dpnotes.release(people, **options, dry_run=True)

# %% [markdown]
# Now the real one. Its randomness is fresh, so these figures differ a little on every run.

# %%
release = dpnotes.release(people, **options, out=folder / "model")
print(*release.quality.sentences(), sep="\n")

# %% [markdown]
# The folder `model` may be published. Printing `release` would show its privacy statement, which is also in the card
# below.
#
# ## 4. Or review a schema yourself
#
# Where the bounds and categories are common knowledge, no budget need go to finding them. Start from a draft, which
# names, under `from_data`, each value that it read off the rows. The code beside each is a checksum, by which dpnotes
# tells whether you have changed that value.

# %%
draft = dpnotes.schema(people, label="income").to_toml()
start = draft.index("[[columns]]")
print(draft[start : draft.index("[[columns]]", start + 1)])

# %% [markdown]
# In practice you save the draft and edit it by hand. Replace each such value with one that you could have
# given without looking, or delete `from_data` if it is common knowledge. Then set `public = true`. Here the bounds
# are round limits of our own, and we take the lists of categories to be common knowledge.

# %%
import tomlkit

schema = tomlkit.parse(draft)
bounds = {"age": (16, 100), "education-num": (1, 16), "hours-per-week": (0, 100)}
for column in schema["columns"]:
    if column["name"] in bounds:
        column["lower"], column["upper"] = bounds[column["name"]]
    del column["from_data"]
del schema["label"]["from_data"]
schema["columns"][2]["categories"] = [  # all of them: a draft leaves out rare ones, and so tells which are rare
    "Never-married", "Married-civ-spouse", "Married-AF-spouse", "Married-spouse-absent",
    "Separated", "Divorced", "Widowed",
]  # fmt: skip
schema["public"] = True
_ = (folder / "schema.toml").write_text(tomlkit.dumps(schema), encoding="utf-8")

# %% [markdown]
# With both a schema and a method, a release trains on every row. Had we left a drafted value, the release would have
# ignored it, and paid to discover one. We make this second model only to show how: each release costs these people more
# privacy.
#
# Its privacy statement follows. That is written for an expert: μ² is the unit in which the cost of Gaussian noise adds
# up, and where it says that a step may "fail", it means the tiny chance that δ allows for.

# %%
reviewed = {"schema": folder / "schema.toml", "method": advice.method}
dpnotes.release(people, **options, **reviewed, study=results, out=folder / "reviewed")

# %% [markdown]
# ## 5. Keep count
#
# The ledger was charged before any noise was drawn, and nothing is ever refunded. Someone who sees two models learns
# from both, so deleting the first would not help. The limit holds even though we looked at one model before making
# the next.

# %%
print(str(dpnotes.ledger(ledger)).replace(str(folder), "."))

# %% [markdown]
# A release that does not fit in what is left is refused, and writes nothing.

# %%
try:
    dpnotes.release(people, **options | {"epsilon": 2 * advice.epsilon}, **reviewed, out=folder / "third")
except dpnotes.InputError as refusal:
    print(str(refusal).replace(str(folder), "."))

# %% [markdown]
# ## 6. Hand it over
#
# A reviewer gets `card.html`, from the model's folder. It is made from that folder alone, so it may be published too.
# This is the first model's.

# %%
from html import escape

from IPython.display import HTML

card = escape((folder / "model" / "card.html").read_text(encoding="utf-8"))
HTML(f'<div><iframe title="The model card" srcdoc="{card}" style="width: 100%; height: 32rem"></iframe></div>')

# %% [markdown]
# A Python service calls `dpnotes.load`, which needs no TensorFlow, and takes raw columns in any order. Any other
# runtime gets an ONNX file, with the encoding inside it.

# %%
model = dpnotes.load(folder / "model")
exported = dpnotes.export(model, out=folder / "model.onnx")
print(str(exported).replace(str(folder), "."))

# %% [markdown]
# Here the file predicts for people whom the model has not seen, and gives the same chance of the higher income as
# `load` does.

# %%
import onnxruntime

newcomers = adult_frame().drop(people.index).head(5)
session = onnxruntime.InferenceSession(exported.path)
types = {"tensor(double)": float, "tensor(string)": object}
inputs = {each.name: newcomers[[each.name]].to_numpy(types[each.type]) for each in session.get_inputs()}
(probabilities,) = session.run(["probabilities"], inputs)

richer = list(model.classes_).index(">50K")
newcomers[["age"]].assign(onnx=probabilities[:, richer], load=model.predict_proba(newcomers)[:, richer])

# %% [markdown]
# ## 7. A scorecard for a risk team
#
# A risk team wants to read the model, and to be sure that noise has not made more schooling count against someone.
# `monotone` fixes a column's direction, which costs no ε. It chooses `s2-gam`, whose model is a table of points. Our
# ledger is spent, so this release is from other people.

# %%
import pandas as pd

others = adult_frame()[columns].drop(people.index).sample(12_000, random_state=seed)
rules = {"positive": ">50K", "monotone": {"education-num": "up", "hours-per-week": "up"}}
points = dpnotes.release(others, label="income", unit="person", epsilon=1, **rules, out=folder / "points")
scorecard = pd.read_csv(dpnotes.export(points, out=folder / "scorecard.csv").path)
scorecard.query("column == 'education-num'").set_index("range_or_category")[["points"]].round(2)

# %% [markdown]
# A row's points, one line from each column and a base, sum to exactly the log-odds that `predict` gives it.
# [Handing a model over](../book/manual/handover.md) has the formats, how to explain one prediction, and how to apply a
# threshold for a rare outcome.
#
# ## 8. When a person has many rows
#
# A shop's or a clinic's table has a row for each visit, and the guarantee should be for the visitor. The plain way is
# to keep one row of each person, which throws most of the table away. Here are 4,000 made-up patients, with about 20
# visits each. Some are frail in a way that no column shows, so a patient's visits resemble each other.

# %%
import numpy as np

rng = np.random.default_rng(seed)
patient = np.repeat(np.arange(4000), rng.integers(1, 40, 4000))
visits = pd.DataFrame(rng.uniform(0, 10, (len(patient), 3)).round(1), columns=["dose", "pain", "wait"])
risk = np.sin(visits["dose"]) + (visits["pain"] - 4) ** 2 / 20 + rng.normal(-2.5, 1, 4000)[patient]
visits = visits.assign(patient=patient, admitted=rng.random(len(patient)) < 1 / (1 + np.exp(-risk)))
visits.head(3)

# %% [markdown]
# With `person`, boosting uses every row. In each round it averages a person's gradients over their rows, and clips that
# average to a length C. One person then moves the round's sums by at most C, whether they have one row or 10,000, and
# the noise is sized for C. An average of many rows is short, so C can be well under the 1 that a single row needs. A
# noisy histogram of people's lengths chooses it.
#
# To test that, split by *patient*. A split by row would put the same people on both sides.

# %%
from sklearn.metrics import roc_auc_score

train, test = visits[visits["patient"] < 3000], visits[visits["patient"] >= 3000]
one_each = train.groupby("patient").sample(1, random_state=seed)
auc = {}
for name, rows in {"one row each": one_each, "all rows": train}.items():
    released = dpnotes.release(rows, label="admitted", person="patient", epsilon=1, out=folder / name)
    auc[name] = roc_auc_score(test["admitted"], dpnotes.predict(released, test)["probability_True"])
features = ["dose", "pain", "wait"]
ordinary = HistGradientBoostingClassifier(random_state=seed).fit(train[features], train["admitted"])
auc["all rows, no privacy"] = roc_auc_score(test["admitted"], ordinary.predict_proba(test[features])[:, 1])
pd.Series(auc, name="AUC on other patients").rename_axis("trained on").round(3).to_frame()

# %% [markdown]
# That is one random release each, on a table made to suit. So here are real tables, with many releases of each.

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the chart's code"} tags=["hide-input"]
import altair as alt

from dpbook.charts import GREY, finish, row_labels, series
from dpbook.profiles import published_path

stored = pd.read_csv(published_path("people.csv")).dropna()
stored["gain"], stored["gap"] = stored["all_rows"] - stored["one_row"], stored["ordinary"] - stored["one_row"]
rows_each = (stored["rows"] / stored["people"]).groupby(stored["table"]).transform("mean")
stored = stored.assign(rows_each=rows_each).sort_values("rows_each", ascending=False, kind="stable")
stored["name"] = stored["table"] + stored["rows_each"].map(" (rows a person: {:.0f})".format)
gains = dpnotes.summarise(stored, "gain", ["name", "schema"])
gains["schema"] += " schema"
base = alt.Chart(gains, height=alt.Step(56, **{"for": "position"})).encode(
    y=row_labels("name", "Table"), yOffset=alt.YOffset("schema:N").scale(range=[12, 30])
)
axis = "AUC gained over one row each"
spans = base.mark_rule().encode(x=alt.X("low", title=axis), x2="high", color=series(gains, "schema")["color"])
dots = base.mark_point(filled=True, size=60, opacity=1).encode(
    x=alt.X("mean", title=axis).scale(domainMin=-0.025).axis(tickCount=6), **series(gains, "schema")
)
zero = alt.Chart(gains).transform_aggregate(rows="count()").mark_rule(color=GREY).encode(x=alt.datum(0))
most = gains["mean"].max()
title = f"Using all of a person's rows gains up to {most:.3f} of AUC, most where people have many"
subtitle = (
    f"ε = 1, up to 4,000 people, tested on others. Lines are 95% intervals over {gains['repeats'].max()} repeats."
)
finish(zero + spans + dots, title, f"AUC gained on each table, with each kind of schema. {title}.", subtitle)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
means = stored.groupby(["schema", "table"], sort=False)[["gain", "gap"]].mean().query("gap > 0.01")
won = (means["gain"] / means["gap"]).unstack(0, sort=False).drop("Adult")
shares = ", ".join(f"{table} {row.reviewed:.0%} ({row.discovered:.0%})" for table, row in won.iterrows())
say(
    "One row each gives up some AUC against ordinary boosting on all the rows, with no privacy. Where that gap is over"
    f" 0.01, this share of it is won back with a reviewed schema, and in brackets with a discovered one: {shares}."
)

# %% [markdown]
# Discovery still reads one row of each person, so it misses categories that the other rows would have taught. Where
# those carry the signal, as Ta-Feng's aisles do, list them in a schema. And a person's rows tell no more about a column
# that never changes for them, such as their year of birth. Adult has one row a person, so it shows the price where
# there is nothing to win.
#
# The clipping's constants were chosen on Ta-Feng and on made-up people, with all these tables but Unions in view. The
# [manual](../book/manual/rerunning.md#the-tables) gives their sources.
