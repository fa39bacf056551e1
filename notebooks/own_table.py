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
# computed live, in every profile.

# %% mystnb={"code_prompt_show": "Show the parameters"} tags=["parameters", "hide-cell"]
profile = "published"  # every profile gives the same page
epsilons = [0.1, 1, 10]
repeats = 3
attacks = ["salem-mi", "yeom-ai"]
jobs = None  # worker processes; by default, one a core
seed = 0

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the setup"} tags=["hide-cell"]
from dpbook.notebook import begin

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
# person can have several rows, give `person="COLUMN"` to each call instead.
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
# The second model adds up one term for each column, so a risk team can also have it as a scorecard. A row's points sum
# to the log-odds of the higher income.

# %%
import pandas as pd

scorecard = pd.read_csv(dpnotes.export(folder / "reviewed", out=folder / "scorecard.csv").path)
scorecard.query("column == 'marital-status'").set_index("range_or_category")[["points"]].round(2)

# %% [markdown]
# [Handing a model over](../book/manual/handover.md) has the formats, and how to apply a threshold for a rare outcome.
