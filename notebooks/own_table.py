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
# guarantee allows *any* attacker, not what ours happened to get.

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
# given without looking, then set `public = true`. Here we replace the bounds on age, and leave the rest
# marked, to show what happens.

# %%
import tomlkit

schema = tomlkit.parse(draft)
schema["columns"][0].update(lower=16, upper=100)
schema["public"] = True
_ = (folder / "schema.toml").write_text(tomlkit.dumps(schema), encoding="utf-8")

# %% [markdown]
# ## 4. Release
#
# A release trains on every row, with fresh system randomness. It prints its privacy statement, which lists
# the values that we left marked.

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
