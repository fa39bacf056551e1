# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Attribute inference
#
# **If an attacker knows all but one thing about a person, does the model give away the last?**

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

import altair as alt
import numpy as np
import pandas as pd

from dpbook.charts import attack_chart, finish, level
from dpbook.parts import named_attacks, non_private_rows
from dpbook.profiles import load_results
from dpbook.summaries import NOT_RUN, inflection_table, largest_advantage, means_table, show_readers_own
from dpbook.trials import by_family
from dpnotes import inflections

trials, note = load_results(
    [data],
    profile,
    classes=classes,
    methods=methods,
    epsilons=epsilons,
    repeats=repeats,
    train_size=train_size,
    attacks=attacks,
    needs=["yeom-ai"],
    jobs=jobs,
    seed=seed,
    files={data: path},
    out=out,
)
paper, sound = by_family(trials)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
answers = [
    "The *advantage* is how much more often the paper's attack guesses rightly for people in the training data than"
    " for others. A negative one is a leak too: the attack then treats members differently, only the wrong way round.",
    largest_advantage(trials[trials["epsilon"] <= 1], "yeom_ai", "At ε up to 1"),
    largest_advantage(trials, "yeom_ai", "Counting every budget, and the models without privacy"),
]
say(" ".join(answers), note)

# %% [markdown]
# ## Overfit a model
#
# A network that trains on only 1,000 rows, its *members*, learns them by heart.

# %%
import dpnotes

synthetic = dpnotes.dataset("synthetic", classes=20)
members = synthetic.X[:1000], synthetic.y[:1000]
others = synthetic.X[1000:2000], synthetic.y[1000:2000]


def fit(epsilon, method="s2-nn"):
    return dpnotes.make_method(method, epsilon=epsilon, schema=synthetic.schema, random_state=seed).fit(*members)


overfitted = fit(np.inf)
print(f"accuracy: {overfitted.score(*members):.2f} on members, and {overfitted.score(*others):.2f} on others")

# %% [markdown]
# ## Attack it
#
# The attacker knows a row's label, and every column but one, the *secret*. A row's *loss* is minus the log of the
# probability that the model gives to its label. The attack of Yeom and others tries up to 10 values for the secret. It
# knows the model's mean loss on the training rows, and picks the value whose loss comes nearest to that. Here the
# secret is the first column, and we try the middle of each tenth of its range.

# %%
TRIED = np.arange(0.05, 1, 0.1)


def loss(model, X, y):
    return -model.predict_log_proba(X)[np.arange(len(y)), y]


def losses_if(model, X, y):
    """Each row's loss with its secret set to each value that is tried: rows x values."""
    return np.column_stack([loss(model, np.column_stack([np.full(len(X), value), X[:, 1:]]), y) for value in TRIED])


def guesses(model, X, y):
    return TRIED[abs(losses_if(model, X, y) - loss(model, *members).mean()).argmin(axis=1)]


# %% [markdown]
# This is what the attacker sees for one member.

# %%
one = pd.DataFrame({"value": TRIED, "loss": losses_if(overfitted, *members)[0]})
x, y = (
    alt.X("value", title="Value tried for the secret").axis(tickCount=5),
    alt.Y("loss", title="The member's loss").axis(format="~g"),
)
line = alt.Chart(one).mark_line(point=True).encode(x=x, y=y)
title = (
    f"For this member the attack guesses {guesses(overfitted, *members)[0]:.2f}, and the truth is"
    f" {members[0][0, 0]:.2f}"
)
typical = level(line, loss(overfitted, *members).mean(), "mean training loss")
finish(line + typical, title, f"One member's loss for each value tried. {title}.")

# %% [markdown]
# A guess is a *hit* if it lands in the right tenth, so blind guessing hits 0.1. The model's general patterns help the
# attacker with any row, member or not. So the advantage is the hit rate on members less the hit rate on other rows.


# %%
def hits(guessed, X):
    return (abs(guessed - X[:, 0]) <= 0.05).mean()


def hit_rates(model):
    on_members, on_others = (hits(guesses(model, X, y), X) for X, y in (members, others))
    return {"members": on_members, "others": on_others, "advantage": on_members - on_others}


pd.DataFrame([hit_rates(overfitted)])

# %% [markdown]
# ## Add noise, and attack again
#
# Train the same network by DP-SGD. One secret gives only a rough figure. The package's version of the attack,
# `yeom-ai`, averages over 20, and the table ends with that average and its standard error.

# %%
attacked = []
for name, model in {"no privacy": overfitted, "ε = 10": fit(10)}.items():
    packaged = dpnotes.attack("yeom-ai", model, members=members, non_members=others)
    figures = hit_rates(model) | {"over 20 secrets": packaged["advantage"], "se": packaged["se"]}
    attacked.append({"model": name, "accuracy": model.score(*others)} | figures)
pd.DataFrame(attacked)

# %% [markdown]
# ## As published (Figure 4)
#
# The stored sweep runs that attack on every method: on all 10,000 members and as many others for the paper's methods,
# and on 2,500 of each for the sound ones.
#
# The table under each chart gives the ε at which each curve is [half way](method.ipynb#measures) through its rise or
# fall, with a 95% interval if the repeats allow one. "None in range" means that the curve is flat within its noise,
# turns outside our budgets, or is not one S shape.

# %%
from IPython.display import display


def figure(trials):
    if trials.empty:
        return say(NOT_RUN)
    points = inflections(trials, "yeom_ai", by=["method", "classes"])
    display(attack_chart(trials, "yeom-ai", colour="classes", panel="method", inflections=points))
    return inflection_table(points, ["classes"])


figure(paper)

# %% [markdown]
# ## With equal guarantees
#
# The same attack, on the four sound methods.

# %%
figure(sound)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
# Any further attack of this kind that the `attacks` parameter names.
for name, attack in named_attacks(attacks).items():
    if name != "yeom-ai" and attack.infers_attributes and attack.uses_model:
        display(attack_chart(trials, name, colour="classes", panel="method"))

# %% jupyter={"source_hidden": true} tags=["remove-input"]
show_readers_own(trials, "yeom_ai", figure)

# %% [markdown]
# ## Why the advantage can be negative
#
# The mean training loss is pulled up by a few badly fitted rows, so most members' losses lie below it. For
# such a row, a wrong value often raises the loss *towards* the mean, and the attack picks that. This is our
# explanation, not a measurement. It stops applying when a model fits nearly every member closely: the mean is
# then close to their losses, and the gap turns positive.
#
# The table shows both hit rates without privacy, on the task with most classes. With no noise, methods that share a
# model give the same figures.

# %%
plain = non_private_rows(trials[trials["classes"] == trials["classes"].max()])
plain = plain.rename(columns={"yeom_ai_member_hits": "members", "yeom_ai_outsider_hits": "others"})
rates = plain.melt(["classes", "method", "repeat"], ["members", "others"], "rows", "rate_of_hits")
means_table(rates, "rate_of_hits", ["classes", "method"], "rows")

# %% [markdown]
# The paper's code picks the *smallest* loss instead, which is a different attack from the one that its text
# describes. A weak attack's failure shows no safety, and [a later chapter](strong_attacks.ipynb) compares
# this one with an attacker who has no model at all.
#
# ## Exercises
#
# **1.** Try the rule in the paper's code: pick the value with the smallest loss. Does it find the leak in the
# overfitted network?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
for whose, (X, y) in {"members": members, "others": others}.items():
    print(f"{whose}: {hits(TRIED[losses_if(overfitted, X, y).argmin(axis=1)], X):.3f}")

# %% [markdown]
# **2.** Naive Bayes cannot learn its members by heart. Without privacy, which way does its advantage point, and how
# many members have a loss below the mean?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
bayes = fit(np.inf, "paper-s3-nb")
print(dpnotes.attack("yeom-ai", bayes, members=members, non_members=others)[["advantage", "se"]].round(3).to_dict())
losses = loss(bayes, *members)
print(f"{(losses < losses.mean()).mean():.0%} of members lie below the mean loss")
