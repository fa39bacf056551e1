# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Features or noise?
#
# **Do the features matter more than where the noise goes?**

# %% mystnb={"code_prompt_show": "Show the parameters"} tags=["parameters", "hide-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
cifar100 = ""  # a computed profile needs all three paths: the manual's page on rerunning says how to make the files
cifar100_dinov2 = ""
banking77 = ""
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

from dpbook.charts import attack_chart, band, finish, level, log_x, series, utility_chart
from dpbook.features import ZERO_SHOT_FILE
from dpbook.parts import non_private_rows, private_rows, two_digits
from dpbook.plans import SOUND
from dpbook.profiles import load_results, published_path
from dpbook.summaries import inflection_table, means_table
from dpnotes import inflections, summarise

COMPONENTS = "CIFAR (PCA)"
ENCODED = "CIFAR (encoder)"
ALL_IMAGES = "CIFAR (encoder, all rows)"
MESSAGES = "Banking77"
TASKS = {
    "features-pca": COMPONENTS,
    "features-cifar20": ENCODED,
    "features-cifar100": ENCODED,
    "features-cifar100-all": ALL_IMAGES,
    "features-banking77": MESSAGES,
}
files = {"cifar100": cifar100, "cifar100-dinov2": cifar100_dinov2, "banking77": banking77}
if profile != "published" and all(files.values()):
    options = {"attacks": attacks, "needs": ["salem-mi", "yeom-mi"], "jobs": jobs, "seed": seed, "out": out}
    every_trial, note = load_results(list(TASKS), profile, classes=[20, 77, 100], files=files, **options)
else:
    every_trial, note = load_results(list(TASKS), "published", attacks=attacks)
    note += "" if profile == "published" else f" *The **{profile}** profile needs all three files.*"
every_trial["dataset"] = every_trial["folder"].map(TASKS)
trials = every_trial[every_trial["classes"] != 20]  # those are for the section on classes
at_one = trials[trials["epsilon"] == 1].pivot_table("accuracy", "method", "dataset")
best, rows = at_one.max(), trials.groupby("dataset")["train_size"].first()

# %% jupyter={"source_hidden": true} tags=["remove-input"]
curated = at_one[ENCODED].drop(["s1-nb", "s1-nn"])
is_features = best[ENCODED] - best[COMPONENTS] > curated.max() - curated.min()
say(
    f"**{'Yes' if is_features else 'No'}, given a curator.** On {rows[ENCODED]:,} CIFAR-100 images at ε = 1, the"
    f" features of a public, pretrained network lift our best model from {best[COMPONENTS]:.0%} to {best[ENCODED]:.0%}."
    f" On those features, the choice of stage and model is worth {100 * (curated.max() - curated.min()):.0f}"
    " percentage points. But local noise, on each row by itself, leaves"
    f" {at_one[ENCODED][['s1-nb', 's1-nn']].max():.0%}.",
    f"With {rows[ALL_IMAGES]:,} images we reach {best[ALL_IMAGES]:.0%}, and on customers' messages to a bank,"
    f" {best[MESSAGES]:.0%}. Such public benchmarks [may flatter the method](#why-a-hospital-should-expect-less).",
    note,
)

# %% [markdown]
# ## A public encoder costs no privacy
#
# The paper gives its models 50 principal components of each image. Today you would use an *encoder*: a network that
# somebody else trained, on public data, to turn an image or a text into a few hundred telling numbers. It stays
# *frozen*, and only a small model on top learns from your rows.
#
# The encoder reads each row alone, and learns nothing from it. So if two tables differ in one row, their encoded tables
# differ in one row too, and any guarantee for those holds for the originals. It would not be so for a PCA that was
# fitted to your rows, where each person moves everybody's features. (The paper's is such a PCA. Like the paper we treat
# it as public, so there the guarantee covers the components, and not the images.)
#
# There are two conditions. You must choose the encoder without looking at your rows. And the guarantee does not cover
# any row that the encoder itself was trained on.
#
# ## Noisy class sums, by hand
#
# We try the idea in miniature, on scikit-learn's handwritten digits. Call 600 of them public, and fit an encoder to
# those, without their labels. `Isomap` will do: it gives similar images similar numbers. The rest are private.

# %%
from sklearn.datasets import load_digits
from sklearn.manifold import Isomap
from sklearn.model_selection import train_test_split

pixels, labels = load_digits(return_X_y=True)
public, pixels, _, labels = train_test_split(pixels, labels, train_size=600, random_state=seed)
is_training = np.arange(len(labels)) < 800

encoder = Isomap(n_components=12, n_neighbors=10).fit(public)
features = {"pixels": pixels, "public encoder": encoder.transform(pixels)}

# %% [markdown]
# The model is as small as can be. Scale each row to length 1, and add up the rows of each class. One person who joins
# or leaves then moves one sum by a length of 1, so that is the sensitivity. Add Gaussian noise to the sums, and give a
# new image the class whose sum points most nearly its way.

# %%
from sklearn.preprocessing import normalize

import dpnotes


def noisy_class_sums(X, y, epsilon, rng):
    sums = np.eye(10)[y].T @ normalize(X)
    return dpnotes.gaussian_mechanism(sums, sensitivity=1, epsilon=epsilon, delta=1e-5, random_state=rng)


def accuracy(X, epsilon, rng):
    directions = normalize(noisy_class_sums(X[is_training], labels[is_training], epsilon, rng))
    predicted = (X[~is_training] @ directions.T).argmax(axis=1)
    return (predicted == labels[~is_training]).mean()


# %% [markdown]
# We add a third set of features, from an encoder that saw the wrong kind of data: the same public digits, turned on
# their sides. Then we run each 20 times at each budget.

# %%
turned = np.rot90(public.reshape(-1, 8, 8), axes=(1, 2)).reshape(-1, 64)
features["encoder of turned digits"] = Isomap(n_components=12, n_neighbors=10).fit(turned).transform(pixels)

rng = np.random.default_rng(seed)
runs = pd.DataFrame(
    {"features": name, "epsilon": epsilon, "repeat": repeat, "accuracy": accuracy(X, epsilon, rng)}
    for name, X in features.items()
    for epsilon in (0.03, 0.1, 0.3, 1, 3)
    for repeat in range(20)
)
digits = summarise(runs, "accuracy", ["features", "epsilon"])

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the chart's code"} tags=["hide-input"]
y = alt.Y("mean", title="Accuracy").scale(domain=[0, 1])
line = alt.Chart(digits).mark_line(point=True).encode(x=log_x(digits), y=y, **series(digits, "features"))
scores = digits[digits["epsilon"] == 0.3].set_index("features")["mean"]
title = (
    f"At ε = 0.3, the same noise leaves {scores['pixels']:.0%} on pixels, and {scores['public encoder']:.0%} encoded"
)
subtitle = "Bands are 95% intervals over 20 draws of the noise."
finish(band(line) + line + level(line, 0.1, "guessing"), title, f"Accuracy against ε on digits. {title}.", subtitle)

# %% [markdown]
# With little noise, pixels do nearly as well. But the encoder lets the model bear more noise. All digits have much the
# same pixels, so their classes' sums point nearly the same way, and a little noise mixes them up. Encoded, they point
# far apart.
#
# ## Images and messages
#
# The stored sweep tries two real encoders of 384 numbers each: DINOv2-small for images, and
# MiniLM for text. Each row is scaled to length 1, so a number is typically 0.05 in size. The schema needs public
# bounds, and we allow five times that: −0.25 to 0.25.
#
# | task | rows | classes | features |
# |---|---|---|---|
# | CIFAR (PCA) | Small photographs, as many as the paper trains on | 100 | The paper's 50 principal components |
# | CIFAR (encoder) | The same number | 100 | DINOv2-small |
# | CIFAR (encoder, all rows) | Five times as many | 100 | DINOv2-small |
# | Banking77 | Messages such as a question about a late card | 77 kinds of request | MiniLM |
#
# Each repeat draws its own training and test rows. We run the paper's four methods in their sound form, and two more:
# `s2-lr`, which is logistic regression by DP-SGD, and `s1-synth`, which trains it on [a curator's synthetic
# rows](trust.ipynb). None was tuned on these features. The largest task gets one method for each stage.

# %%
title = f"At ε = 1, CIFAR's best model scores {best[COMPONENTS]:.0%} on PCA, and {best[ENCODED]:.0%} on an encoder"
chart = utility_chart(trials, panel="dataset")
finish(chart, title, f"Accuracy against ε on each task. {title}.", "Bands are 95% intervals over repeats.")

# %% [markdown]
# ## Does the paper's ranking survive?
#
# The paper finds that later noise leaves a better model, and that Naive Bayes at S3 is best. Here is accuracy at ε = 1,
# with 95% intervals.

# %%
means_table(trials[trials["epsilon"] == 1], "accuracy", ["method"], "dataset", digits=2).fillna("not run")

# %% jupyter={"source_hidden": true} tags=["remove-input"]
encoded = at_one.drop(columns=COMPONENTS)
is_later_better = encoded.drop(["s1-nb", "s1-nn", "s1-synth"]).min() > encoded.loc[["s1-nb", "s1-nn", "s1-synth"]].max()
of_the_four = trials[
    (trials["epsilon"] == 1) & trials["method"].isin(SOUND) & trials["dataset"].isin([ENCODED, MESSAGES])
]
least_loss = of_the_four.pivot_table("acl", "method", "dataset").idxmin()
leads = [f"{100 * gap:+z.1f} on {task}" for task, gap in (encoded.loc["s2-lr"] - encoded.loc["s3-nb"]).items()]
winners = [f"`{method}` on {task}" for task, method in least_loss.items()]
say(
    f"**The order of the stages {'survives' if is_later_better.all() else 'does not always survive'}.** On"
    f" {is_later_better.sum()} of the {len(is_later_better)} encoded tasks, every S2 and S3 method beats every S1"
    " method.",
    f"By the paper's measure, accuracy loss, the best of its four methods is {' and '.join(winners)}. But it has no"
    " linear model at S2, which is the usual choice on an encoder. In percentage points, the accuracy of `s2-lr` less"
    f" that of `s3-nb` is {'; '.join(leads)}.",
)

# %% [markdown]
# ## Do classes still matter?
#
# CIFAR's 100 classes are also grouped into 20. The images stay the same, so each class then has five times the rows.
# The table gives the ε at which a model is [half way to its best](method.ipynb#measures).

# %%
chosen = every_trial["dataset"].isin([COMPONENTS, ENCODED]) & every_trial["method"].isin(["s1-nb", "s2-lr", "s3-nb"])
points = inflections(every_trial[chosen])
inflection_table(points, ["dataset", "classes"])

# %% jupyter={"source_hidden": true} tags=["remove-input"]
needed = points.pivot(index=["dataset", "method"], columns="classes", values="epsilon")
growth = (needed[100] / needed[20]).dropna().groupby("dataset").agg(["min", "max"]).map(two_digits)
say(
    f"{'**They do.** ' if (needed[100] > needed[20]).all() else ''}Five times the classes multiply the ε that is"
    " needed by "
    + ", and by ".join(f"{row.min} to {row.max} on {row.Index}" for row in growth.itertuples())
    + ". An encoder cannot give a class more rows."
)

# %% [markdown]
# ## What leaks?
#
# A model that learns more might remember more. We attack each with `yeom-mi`, which calls a row a
# [member](membership.ipynb) of the training set if the model's loss on it is low. An advantage of 0 is guessing.

# %%
attack_chart(trials, "yeom-mi", panel="dataset")


# %% jupyter={"source_hidden": true} tags=["remove-input"]
def worst(trials, attack):
    on_encoded = trials[trials["dataset"] != COMPONENTS]
    return on_encoded.groupby(["dataset", "method", "epsilon"])[attack].mean().max()


strict, plain = trials[trials["epsilon"] <= 1], non_private_rows(trials)
say(
    f"On the encoded tasks alone, `yeom-mi` reaches {worst(plain, 'yeom_mi'):.3f} without privacy, and"
    f" {worst(strict, 'yeom_mi'):.3f} at ε up to 1. The paper's attack, `salem-mi`, reaches"
    f" {worst(plain, 'salem_mi'):.3f} and {worst(strict, 'salem_mi'):.3f}. That shows only what these two attacks"
    " find. The promise is the dotted ceiling."
)

# %% [markdown]
# ## The control that spends no ε
#
# How much of that accuracy comes from the private rows at all? Banking77's classes have names, such as "card arrival".
# Encode the names too, and give each message the nearest one. This *zero-shot* model trains on nothing, so its ε is 0.

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the chart's code"} tags=["hide-input"]
control = pd.read_csv(published_path(ZERO_SHOT_FILE)).iloc[0]
by_names = control["right"] / control["rows"]
on_messages = private_rows(trials[(trials["dataset"] == MESSAGES) & trials["method"].isin(["s1-nb", "s2-lr", "s3-nb"])])
means = summarise(on_messages, "accuracy", ["method", "epsilon"])
line = alt.Chart(means).mark_line(point=True).encode(x=log_x(means), y=y, **series(means, "method"))
enough = means[means["mean"] > by_names]["epsilon"].min()
title = f"The classes' names alone score {by_names:.0%}; private training first does better at ε = {enough:g}"
subtitle = f"Banking77. Bands are 95% intervals. The names were tried on all {control['rows']:,} messages."
finish(band(line) + line + level(line, by_names, "names"), title, f"Accuracy against ε. {title}.", subtitle)

# %% [markdown]
# Under the dashed line, a model spends people's privacy to do worse than one that never saw them. So run this control
# first, on public or made-up examples: a score on the private rows is not free. We have none for the images, since
# DINOv2 cannot read a name.
#
# ## Why a hospital should expect less
#
# These encoders learnt from the web, which is full of photographs like CIFAR's and of questions about banking. They may
# have met these very rows, which are public; we cannot rule that out. Tramèr, Kamath and Carlini
# [argue](../book/references.md) that such benchmarks flatter the method, since sensitive data is seldom like the web.
#
# - **Accuracy.** Scans and clinical notes may be as foreign to an encoder as upright digits were to our turned one,
#   which scored below plain pixels even at the largest ε. Try an encoder on public or made-up examples of your own kind
#   first. Comparing encoders on the private rows is a leak that no ε here covers.
# - **Privacy.** The guarantee covers your training. If a patient's story was on the web when the encoder was made,
#   nothing that you do protects it. And features are not anonymous: guard them as you do the rows.
#
# ## Your own text
#
# Say that `messages.csv` has the columns `text` and `topic`. In an environment with
# `pip install ".[tensorflow]" sentence-transformers`, these lines release a model. They fetch the encoder once, and run
# it on your machine. It reads only about the first 200 words of a text.
#
# ```python
# import pandas as pd
# from sentence_transformers import SentenceTransformer
#
# import dpnotes
#
# encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
# names = [f"x{number}" for number in range(384)]
#
#
# def encode(texts):  # one at a time: in a batch, texts affect each other's rounding
#     return pd.DataFrame(encoder.encode(list(texts), normalize_embeddings=True, batch_size=1), columns=names)
#
#
# topics = ["card_arrival", "exchange_rate", "lost_or_stolen_card"]  # write yours out; never read them off the rows
# schema = dpnotes.Schema([dpnotes.Numeric(name, -0.25, 0.25) for name in names], classes=topics, label="topic")
#
# messages = pd.read_csv("messages.csv", dtype=str, keep_default_na=False)
# table = encode(messages["text"]).assign(topic=messages["topic"])
# dpnotes.release(table, schema=schema, method="s2-lr", unit="row", epsilon=1, out="model")
#
# print(dpnotes.load("model").predict(encode(["Where is the card that I ordered?"])))
# ```
#
# `unit="row"` protects one message. If a customer can write several, add their identifier to `table`, and give
# `person="customer"` instead. The folder `model` may be published, with the encoder's name. [Your own
# table](own_table.ipynb) has the other steps of a release.
#
# ## Exercise
#
# How much of the digits' gain comes from centring alone? Subtract the public digits' mean image, which is free, and
# use no encoder.

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
for name, X in (features | {"centred pixels": pixels - public.mean(axis=0)}).items():
    print(f"{name:25} at ε = 0.3: {np.mean([accuracy(X, 0.3, rng) for _ in range(20)]):.2f}")
