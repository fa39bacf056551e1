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
# run a *sound* method, and those four do share one.

# %% tags=["parameters", "remove-cell"]
profile = "published"  # every profile gives the same page, which is computed live
epsilon = 1.0  # the budget at which guarantees are shown

# %% tags=["remove-cell"]
from dpnotes.report import notebook

notebook.begin()

import pandas as pd
from IPython.display import HTML

import dpnotes
from dpnotes.book import diagram
from dpnotes.book.plans import PAPER, SOUND
from dpnotes.methods.paper import STATED_DELTA, PaperS2Network
from dpnotes.privacy.accounting import gaussian_epsilon

guarantees = dpnotes.list_methods(epsilon).set_index("method")["guarantee"]


def show_guarantees(names):
    parts = ["Guarantee", "If a row is replaced", "Trust"]
    lines = {name: guarantees[name].lines() for name in names}
    notebook.table(pd.DataFrame(lines).T.reindex(columns=parts).reset_index(names="method"))
    for name, said in lines.items():
        details = pd.DataFrame([(part, said[part]) for part in ("Accountant", "Not covered")], columns=[name, ""])
        notebook.table(details, folded_under=f"How {name} is priced, and what is not covered")


# %% [markdown]
# ## Three stages
#
# This is our drawing of the paper's Figure 1.

# %% tags=["remove-input"]
HTML(diagram.stages())

# %% [markdown]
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
# Here is what each really gives, on 10,000 rows of 50 features. These tables are printed by the methods
# themselves, and computed live. An *accountant* is the arithmetic that turns noise into an ε.

# %% tags=["remove-input"]
show_guarantees(PAPER)
network = PaperS2Network()
at_its_delta = gaussian_epsilon(network.noise_multiplier(epsilon) / network.epochs**0.5, STATED_DELTA)
notebook.say(
    f"So at a stated ε of {epsilon:g}, `paper-s2-nn` has enough noise for ε = {at_its_delta:.2g} at its code's δ of "
    f"10⁻¹⁰⁰, or {guarantees['paper-s2-nn'].epsilon:.2g} at the δ that our methods use. Its rivals promise nothing. "
    "The [audits](audits.ipynb) test the stated ε by experiment."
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
#   no trusted curator**, someone who holds the raw rows.
# - **`s2-nn`.** DP-SGD on one hidden layer of 256 units, for a few hundred large steps, priced by Google's
#   `dp_accounting`.
# - **`s3-nb`.** Noise on each class's counts, sums and squares, which are then shrunk towards the pooled
#   values as far as the noise calls for.
#
# Their settings follow from ε, δ, the number of rows and the schema, by one rule for all data. We chose
# that rule on Adult, Jester and the synthetic data, so results on CIFAR, Ta-Feng, Dry Bean and Bank are the
# fairer test of it.
#
# The sound methods are as good as we could make them, and their models are not the paper's. So a difference
# between the two runs mixes the change of guarantee with a change of learner. Nor is ε on one scale: the
# paper sizes its noise for a row that is *replaced*, which costs our methods up to twice their ε.

# %% tags=["remove-input"]
show_guarantees(SOUND)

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
# The paper's **inflection point** is where a measure changes fastest. It gives no procedure for finding one,
# and its text often names the ε at which a curve first leaves its plateau, which is smaller. We fit a logistic
# curve in log ε and take its steepest point, half way between the two plateaus; we say that a curve *turns*
# there. The fit includes the model without privacy, as the last plateau. A curve has "none in range" if it is
# flat within its noise, turns outside the grid, or is far from one step: it has two, say, or it changes sign.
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
# Every attack chart shows a **ceiling**: the most that the guarantee allows any attacker. At ε = 1 and δ = 0,
# that is an advantage of 0.46 at telling a row from a blank. Our training sets have a fixed size, so a member
# takes another row's place. That is two changes, one row out and one in, and the ceiling becomes 0.63.
# Gaussian noise has a lower ceiling at the same ε, because it reaches its ε only in rare events.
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
