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
# In four steps: study the table, take a recommendation, review a schema, and release. This page does each
# from Python, on Adult. Every step is also [a command](../book/manual/commands.md). It is computed live, in
# every profile.

# %% tags=["parameters", "remove-cell"]
profile = "published"  # every profile gives the same page
epsilons = [0.1, 1, 10]
repeats = 3
seed = 0

# %% tags=["remove-cell"]
from dpnotes.report import notebook

notebook.begin()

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
from dpnotes.data.named import adult_frame

columns = ["age", "education-num", "marital-status", "sex", "hours-per-week", "income"]
people = adult_frame()[columns].sample(12_000, random_state=seed)
notebook.table(people.head(3))

# %% [markdown]
# If one person can have several rows, add `person="COLUMN"` to each call below. Otherwise the guarantee
# covers a row, not a person.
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
    seed=seed,
    secret="marital-status",  # the column that attribute inference aims at
    out=folder / "study",
)
results

# %% [markdown]
# The folder now holds `report.html`, with these charts, the guarantees and the advice. **A study reads the
# true data, so its results are not private.** Keep them inside your organisation.
#
# ## 2. Take a recommendation
#
# Say what you can bear: a loss of accuracy, an ε, or an attacker's advantage. The last limit binds what the
# guarantee allows *any* attacker, not what ours happened to get. It is a worst case, so the
# numbers look large: 0.7 admits ε = 1 and no larger budget here. Unless you ask, no ε above 10 is advised.

# %%
advice = dpnotes.recommend(results, max_advantage=0.7)
advice

# %% [markdown]
# Most people in this table have the lower income, so accuracy flatters a model that ignores the rest.
# Another measure may choose another method.

# %%
dpnotes.recommend(results, max_advantage=0.7, metric="balanced_accuracy").method

# %% [markdown]
# ## 3. Review the schema
#
# Noise is sized to each column's bounds, and the bounds are published with the model. If they were read off
# the data, the oldest person's age would be out in the open. So a draft marks each value that came from the
# rows.

# %%
draft = dpnotes.schema(people, label="income").to_toml()
start = draft.index("[[columns]]")
print(draft[start : draft.index("[[columns]]", start + 1)])

# %% [markdown]
# In practice you save the draft and edit it by hand. Replace each marked value with one that you could have
# given without looking, or delete its mark if it is common knowledge. Then set `public = true`. Here the bounds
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
# ## 4. Release
#
# A release trains on every row, with fresh system randomness, and prints its privacy statement. Had we left a
# mark, the statement would open with a warning. On a table this narrow, Laplace noise is the smaller, so the model
# may use none of the δ that it was allowed.

# %%
dpnotes.release(
    people,
    schema=folder / "schema.toml",
    method=advice.method,
    epsilon=advice.epsilon,
    study=results,
    out=folder / "model",
)

# %% [markdown]
# The folder `model` may be published. Predicting needs no TensorFlow, and takes the columns in any order.

# %%
newcomers = adult_frame().drop(people.index).head(3)
notebook.table(dpnotes.predict(folder / "model", newcomers, keep=["age"]))

# %% [markdown]
# Each release spends its ε again. Release once, and keep a record.
