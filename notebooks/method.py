# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The method
#
# **What is compared, and is the comparison fair?**
#
# Two models, Naive Bayes and a neural network, get noise at one of three stages. Each is trained at eleven
# budgets, scored on fresh rows and attacked. The paper means its four methods to share one guarantee. As
# they were run, three have none, and the fourth adds far more noise than it needs. So beside each we
# run a *sound* method, and those four do share one. "Sound" means only this: the guarantee that a method
# states is one that it has.

# %% mystnb={"code_prompt_show": "Show the parameters"} tags=["parameters", "hide-cell"]
profile = "published"  # every profile gives the same page, which is computed live
epsilon = 1.0  # the budget at which guarantees are shown
seed = 0

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the setup"} tags=["hide-cell"]
from dpbook.notebook import begin, say

begin()

import numpy as np
import pandas as pd
from IPython.display import HTML

from dpbook.charts import colour_of
from dpbook.parts import paper_network_epsilon
from dpbook.plans import PAPER, SOUND

# %% [markdown]
# ## Three stages (Figure 1)
# %% jupyter={"source_hidden": true} tags=["remove-input"]
steps = [
    ("Private rows →", "S1", "S1: noise on the input", "Each row is randomised before anyone learns from it."),
    ("Training →", "S2", "S2: noise in training", "Each step's gradients are clipped, summed and noised."),
    ("Fitted parameters →", "S3", "S3: noise on the result", "The model is fitted on clean rows, then noised."),
    ("Published model", "", "What we measure", "Accuracy on new rows, and what attacks learn of the old."),
]
boxes = "".join(
    f"""<div style="flex: 1 1 8.5em">
    <div style="border: 1px solid grey; padding: 0.5em; text-align: center"><strong>{step}</strong></div>
    <div style="text-align: center">{"↑" if stage else "↓"}</div>
    <div style="border-top: 4px solid {colour_of(stage) if stage else "grey"}; padding: 0.4em; font-size: 0.9em">
    <strong>{heading}</strong><br>{text}</div></div>"""
    for step, stage, heading, text in steps
)
HTML(
    f'<div role="figure" aria-label="The three stages" style="display: flex; flex-wrap: wrap; gap: 0.8em">{boxes}</div>'
)

# %% [markdown]
# ## One Naive Bayes, noised at each stage
#
# Gaussian Naive Bayes keeps a mean and a variance for each class and feature, and predicts the class under which a row
# is likeliest. We fit it to the paper's synthetic data: 50 features between 0 and 1, here in 10 classes.

# %%
from sklearn.naive_bayes import GaussianNB

import dpnotes

data = dpnotes.dataset("synthetic", classes=10)
X, X_test = np.split(data.X[:20_000].astype(float), 2)
y, y_test = np.split(data.y[:20_000], 2)
(rows, features), classes = X.shape, data.classes

plain = GaussianNB().fit(X, y)
print(f"no noise: accuracy {plain.score(X_test, y_test):.3f}")

# %% [markdown]
# We will check each noisy version against the package. With the same generator and seed, the two must agree.


# %%
def generator():
    return np.random.Generator(np.random.SFC64(seed))


def check(model, method):
    packaged = dpnotes.make_method(method, epsilon=epsilon, schema=data.schema, random_state=seed).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X_test), packaged.predict_proba(X_test), atol=1e-6)
    print(f"accuracy {model.score(X_test, y_test):.3f}, with the same probabilities as {method}")


# %% [markdown]
# ### S1: noise on the input
#
# The paper gives each of a row's 50 cells a fiftieth of ε. A cell can move by its column's range, so that is the
# sensitivity. At ε = 1, the noise is 50 times as wide as the data.

# %%
ranges = np.ptp(X, axis=0)
noisy_X = X + ranges * generator().laplace(scale=features / epsilon, size=X.shape)

check(GaussianNB().fit(noisy_X, y), "paper-s1-nb")

# %% [markdown]
# Two things went unprotected. The labels `y` got no noise, and `ranges` was read off the private rows.
#
# ### S3: noise on the parameters
#
# Now fit on clean rows, and add noise to the result. Each feature's mean and its variance get ε / 100 apiece.

# %%
rng, share = generator(), epsilon / (2 * features)
noisy = GaussianNB().fit(X, y)
noisy.theta_ += ranges / rows * rng.laplace(scale=1 / share, size=noisy.theta_.shape)

# A negative variance is drawn again. That costs privacy, and this larger scale pays for it.
scale = (rows - 1) * ranges**2 / rows**2 / np.log((1 + np.exp(share)) / 2)
# scikit-learn's `epsilon_` is not our ε, but a tiny amount that it adds to each variance.
exact, variances = plain.var_ - plain.epsilon_, np.full(plain.var_.shape, -1.0)
while (negative := variances < 0).any():
    variances[negative] = (exact + scale * rng.laplace(size=exact.shape))[negative]
noisy.var_ = variances + plain.epsilon_

check(noisy, "paper-s3-nb")

# %% [markdown]
# Look at `ranges / rows`. That is how far one row can move a mean over *all* rows. But each of these means is over one
# class, a tenth of the rows, so one row moves it ten times as far. The noise is too small for the ε that is claimed.
#
# ### S2: noise in training
#
# Naive Bayes trains in one pass, which counts each class's rows and adds them up. So noise in training means noise on
# those counts and sums. This version has a true guarantee: we centre on 0.5, which is public, so a row adds at most 0.5
# to each of 50 sums and 1 to one count. We do not estimate the variances. We fix each at 1/12, that of a uniform number
# between 0 and 1, which uses no private data.

# %%
in_class = np.eye(classes)[y]
totals = in_class.T @ np.column_stack([np.ones(rows), X - 0.5])  # for each class, its count and then its sums
sensitivity = 1 + 0.5 * features
noisy_totals = totals + generator().laplace(scale=sensitivity / epsilon, size=totals.shape)

packaged = dpnotes.laplace_mechanism(totals, sensitivity=sensitivity, epsilon=epsilon, random_state=seed)
np.testing.assert_allclose(noisy_totals, packaged)

counts = noisy_totals[:, :1].clip(min=1)
means = 0.5 + noisy_totals[:, 1:] / counts
scores = np.log(counts.T) - ((X_test[:, None] - means) ** 2).sum(axis=2) / (2 / 12)
print(f"accuracy {(scores.argmax(axis=1) == y_test).mean():.3f}, with the same noise as laplace_mechanism")

# %% [markdown]
# The parameters are only one division away from those sums, so for Naive Bayes S2 and S3 nearly coincide. The paper has
# no S2 Naive Bayes, and we file ours, a refinement of this one, under S3.
#
# ## One step of DP-SGD
#
# A model that trains by gradient descent takes its noise at every step. *DP-SGD* is differentially private stochastic
# gradient descent. It *clips* each row's gradient, shortening any that exceeds a fixed length. Then it sums them, and
# adds Gaussian noise in proportion to that length. Here is one step, for logistic regression.

# %%
from scipy.special import softmax

rng, clipping_norm, noise_multiplier = generator(), 1.0, 2.0
weights = np.zeros((features + 1, classes))  # the last row is the bias
batch = rng.random(rows) < 0.1  # each row joins by a coin of its own
inputs = np.column_stack([X[batch], np.ones(batch.sum())])

errors = softmax(inputs @ weights, axis=1) - np.eye(classes)[y[batch]]
gradients = inputs[:, :, None] * errors[:, None, :]  # one for each row
lengths = np.linalg.norm(gradients, axis=(1, 2), keepdims=True)
clipped = gradients * np.minimum(1, clipping_norm / lengths)  # 1. clip
total = clipped.sum(axis=0)  # 2. sum
noisy_total = total + rng.normal(scale=noise_multiplier * clipping_norm, size=total.shape)  # 3. add noise

# %% [markdown]
# The step moves the weights a little way against `noisy_total`. No row can have moved that sum by more than
# `clipping_norm`, whatever it held. The package gives the same sum, and noise of the same size:


# %%
def packaged_step(noise_multiplier):
    settings = {"clipping_norm": clipping_norm, "noise_multiplier": noise_multiplier, "random_state": seed}
    return np.vstack(dpnotes.dp_sgd_gradient([weights[:-1], weights[-1]], X[batch], y[batch], **settings))


np.testing.assert_allclose(packaged_step(0), total, atol=1e-3)
by_hand, packaged = noisy_total - total, packaged_step(noise_multiplier) - total
print(f"the noise's deviation: {by_hand.std():.2f} by hand, and {packaged.std():.2f} in the package")

# %% [markdown]
# An *accountant* is the arithmetic that turns the noise of all the steps into one ε. [A later chapter](delta.ipynb)
# compares four.
#
# ## The paper's methods
#
# We take what the paper's text leaves out from its authors' public code. Each method's name starts with
# `paper-`.
#
# - **S1** adds Laplace noise to every feature, scaled to that column's range in the training rows. The
#   labels get none. Then comes scikit-learn's `GaussianNB`, or a network with two hidden layers of 256
#   units, trained by Adam for 100 epochs.
# - **S2** trains that network by DP-SGD: clip each row's gradient, add them up, add Gaussian noise. The
#   code sets the noise by adding up the cost of each epoch at δ = 10⁻¹⁰⁰.
# - **S3** fits Naive Bayes, then adds Laplace noise to each mean and variance. The noise is sized as if
#   each were taken over all rows, though each is taken over one class. The code pins no library version;
#   its date and its calls fit only diffprivlib 0.2.1 or earlier, whose rule this is. IBM replaced the rule
#   in 0.3.0.
#
# Here is what each really gives, on 10,000 rows of 50 features. The methods themselves print these tables.

# %%
guarantees = dpnotes.list_methods(epsilon).set_index("method")["guarantee"]
statements = pd.DataFrame({name: each.lines() for name, each in guarantees.items()}).T.rename_axis("method")
statements.loc[list(PAPER), ["Guarantee", "If a row is replaced", "Trust"]]

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show what each does not cover"} tags=["hide-cell"]
statements.loc[list(PAPER), ["How ε was worked out", "Not covered"]]

# %% jupyter={"source_hidden": true} tags=["remove-input"]
at_its_delta = paper_network_epsilon(epsilon)
say(
    f"So `paper-s2-nn` adds more noise than its stated ε of {epsilon:g} needs: enough for ε = {at_its_delta:.2g} at"
    f" its code's δ of 10⁻¹⁰⁰, or {guarantees['paper-s2-nn'].epsilon:.2g} at the δ that our methods use. The other"
    " three have no guarantee. The [audits](audits.ipynb) test the stated ε by experiment."
)

# %% [markdown]
# ## One guarantee
#
# Every sound method is (ε, δ)-DP for **one whole row, its label included, against that row being blank**.
# A *blank* row is still counted, but adds nothing to any sum. The number of rows is public, and δ is at
# most 10⁻⁵. Bounds, categories and classes come from a public
# *schema*, never from the rows. Even scaling the inputs is paid for. S2 adds Gaussian noise. S1 and S3 add
# Laplace or Gaussian, whichever is smaller for the table's shape; with Laplace noise they need no δ.
#
# - **`s1-nb` and `s1-nn`.** Each row reports its label by randomised response, and some of its cells,
#   chosen at random, with noise. A small budget goes further on a few cells than spread over all. The
#   learner knows how much noise there is: Naive Bayes takes out its bias, and the network trains on
#   plausible clean rows, drawn to agree with the reports. S1 costs the most accuracy, and it alone **needs
#   no trusted curator**, someone who holds the raw rows. That is *local* privacy, and holds only if each person
#   adds the noise themselves. Its ε is usually stated between any two rows, so the table gives that figure too.
# - **`s2-nn`.** DP-SGD on one hidden layer of 256 units, for a few hundred large steps, priced by Google's
#   `dp_accounting`.
# - **`s3-nb`.** Noise on each class's counts, sums and squares. Each class's estimates are then pulled towards those of
#   all classes together: the more noise, the harder the pull.
#
# Their settings follow from ε, δ, the number of rows and the schema, by one rule for all data. We chose
# that rule on Adult, Jester and the synthetic data, so results on CIFAR, Ta-Feng, Dry Bean and Bank are the
# fairer test of it.
#
# The sound methods are as good as we could make them, and their models are not the paper's. So a difference
# between the two runs mixes the change of guarantee with a change of learner. Nor is ε on one scale: the
# paper sizes its noise for a row that is *replaced*, which costs our methods up to twice their ε.
#
# In the table, every column describes the same noise. The first compares a row with a blank. The second compares it
# with another row, by doubling ε. The third is a tighter figure for that swap, which only local methods have.

# %%
statements.loc[list(SOUND), ["Guarantee", "If a row is replaced", "As local privacy is usually stated", "Trust"]]

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show what each does not cover"} tags=["hide-cell"]
statements.loc[list(SOUND), ["How ε was worked out", "Not covered"]]

# %% [markdown]
# ## Measures
#
# A *repeat* draws 10,000 training rows and 10,000 test rows, which every method and budget then shares.
# Intervals are 95% intervals over repeats. Repeats draw from one pool of rows, so they show the chance in a
# split and in the noise, not in the data set.
#
# **Accuracy loss** is the share of a model's own non-private accuracy that privacy takes away:
#
# $$
# \mathrm{ACL} = 1 - \frac{\text{accuracy at } \varepsilon}{\text{accuracy without privacy}}
# $$
#
# A weak model has little to lose, so advice in this book also looks at accuracy itself.
#
# Against ε, accuracy climbs like a step: flat at guessing, then rising, then flat at its best. The paper sums up such
# a curve by one ε, its **inflection point**. It gives no procedure, and uses the words in two ways, so we measure both.
#
# - The **half-way point** is where the curve changes fastest, as the paper's introduction has it. We fit an S-shaped
#   (logistic) curve in log ε, with the model without privacy as its top, and take its middle. We say that a curve
#   *turns* there. Unless a page says otherwise, this is our inflection point, since it tells where a model gets useful.
# - The **take-off point** is where the curve leaves guessing, which is what the paper's results name. We take the ε
#   from which it stays over a twentieth of the way to its value without privacy, and over two standard errors above
#   guessing. Between budgets, we interpolate in log ε.
#
# Either point's interval comes from leaving out each repeat in turn. A curve has "none in range" if it is flat within
# its noise, has its point outside our budgets, or is far from one step: it has two, say, or it changes sign.
#
# ## Attacks
#
# An attack's **advantage** is its success rate on training rows (*members*) less its rate on other rows.
# Guessing scores 0.
#
# - **Membership inference** (`salem-mi`) takes a confident prediction as the sign of a member. We choose
#   its threshold on half the rows and score it on the other half, so that no leak measures 0 on average.
#   The best threshold in hindsight would score about 0.009 with no leak at all.
# - **Attribute inference** (`yeom-ai`) hides one column of a row, tries up to 10 values, and picks the one
#   whose loss is nearest the mean training loss. We average over 20 random columns.
#
# We follow the paper's text. Its code records only the first attack's AUC, and for the second takes the
# smallest loss, so our curves can match the paper's in shape only.
#
# Every attack chart shows a **ceiling**: the most that ε and δ alone allow an attacker who knows everything but the
# noise and the answer. At ε = 1 and δ = 0, such an attacker tells a row from a blank at most 73% of the time, as in the
# primer. That is an advantage of 0.46. But our training sets have a fixed size, so a member takes another row's place.
# That is two changes, one row out and one in. Both tables are within ε of the one with a blank, which puts the ceiling
# at 0.63; simply doubling ε would give a looser 0.76. Gaussian noise reaches its ε only in rare events, so a method
# that uses it has a tighter figure, which captions add.
#
# A ceiling bounds the average. One run's membership advantage has a standard error of about 0.007, so a
# measured point can pass a ceiling that is lower than that. An attack that stays far below its ceiling may just
# be weak; [stronger ones](strong_attacks.ipynb) come later.
#
# ## Data
#
# | data | features | classes | labels |
# |---|---|---|---|
# | synthetic | 50 uniform numbers | 2 to 200 | k-means |
# | CIFAR-100, small images | 50 principal components | 20, 100 | what the image shows |
# | Ta-Feng, standing in for Purchase | 599 groceries, bought or not | 2 to 100 | k-means |
# | Jester, standing in for Netflix | 100 ratings of jokes | 2 to 100 | k-means |
# | Adult, a census | 13 numbers and categories | 2 | whether income is over $50,000 |
#
# The paper does not use Adult. A [later chapter](stage_or_model.ipynb) adds two more tables: Dry Bean (a bean's
# variety, from its shape) and Bank (whether a client takes up an offer).
#
# Purchase and Netflix may not be redistributed, and we did not have them. Our CIFAR components were made
# from a public PNG export, which was not checked against the official archive. PCA and k-means see every
# row, and we treat that preparation as public, as the paper does. The manual has [each data set's source
# and terms](../book/manual/datasets.md).
#
# ## Exercises
#
# **1.** Test the S3 rule's sensitivity. Replace one row by the most extreme one possible, and see how far its class's
# means move, against the `ranges / rows` that the noise is sized for.

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
neighbour = X.copy()
neighbour[0] = np.where(X[0] < 0.5, X.max(axis=0), X.min(axis=0))
moved = abs(GaussianNB().fit(neighbour, y).theta_ - plain.theta_)[y[0]]
print(f"a mean moved up to {(moved / (ranges / rows)).max():.1f} times as far as the rule allows for")

# %% [markdown]
# **2.** Leave one row out of the DP-SGD batch. How far can the sum move with clipping, and how far without?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
for name, each_row in {"clipped": clipped, "not clipped": gradients}.items():
    print(f"{name}: up to {np.linalg.norm(each_row, axis=(1, 2)).max():.2f}")
print("Without clipping the limit depends on the rows, so no fixed amount of noise covers it.")
