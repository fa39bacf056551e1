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
# they were run, three have none, and the fourth has a far stronger one than it states. So beside each we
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

guarantees = dpnotes.list_methods(epsilon).set_index("method")["guarantee"]


def show_guarantees(names):
    shown = ["Guarantee", "If a row is replaced", "Trust", "Accountant", "Not covered"]
    for name in names:
        lines = guarantees[name].lines()
        notebook.table(pd.DataFrame([(part, lines[part]) for part in shown if part in lines], columns=[name, ""]))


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
#   noise is set by adding up the cost of each epoch at δ = 10⁻¹⁰⁰.
# - **S3** fits Naive Bayes, then adds Laplace noise to each mean and variance. The noise is sized as if
#   each were taken over all rows, though each is taken over one class. The code pins no library version;
#   its date and its calls fit only diffprivlib 0.2.1 or earlier, whose rule this is. IBM replaced the rule
#   in 0.3.0.
#
# Here is what each really gives, on 10,000 rows of 50 features. These tables are printed by the methods
# themselves, in a release's setting, and computed live in every profile.

# %% tags=["remove-input"]
show_guarantees(PAPER)
notebook.say(
    f"So at a stated ε of {epsilon:g}, `paper-s2-nn` is really run at ε = {guarantees['paper-s2-nn'].epsilon:.2g}, "
    "against rivals that promise nothing. The [audits](audits.ipynb) test these claims by experiment."
)

# %% [markdown]
# ## One guarantee
#
# Every sound method is (ε, δ)-DP for **one whole row, its label included, against that row being blank**.
# The number of rows is public, and δ is at most 10⁻⁵. Bounds, categories and classes come from a public
# *schema*, never from the rows. Even scaling the inputs is paid for.
#
# - **`s1-nb` and `s1-nn`.** Each row reports its label by randomised response, and some of its cells,
#   chosen at random, with noise. A small budget goes further on a few cells than spread over all. The
#   learner knows how much noise there is: Naive Bayes takes out its bias, and the network trains on
#   plausible clean rows, drawn to agree with the reports. S1 costs the most accuracy, and it alone **needs
#   no trusted curator**.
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
# between the two runs mixes the change of guarantee with a change of learner.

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
# The paper never defines its **inflection point**. Ours is the midpoint of a logistic curve fitted in log
# ε: where a measure is half way between its two plateaus. A curve that is flat within its noise, or turns
# outside the grid, has "none in range". The paper's text mostly names the ε at which a curve first leaves its
# plateau, so its values are smaller than our midpoints of the same curve.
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
# Every attack chart shows a **ceiling**: the most that the guarantee allows any attacker. Our splits have a
# fixed size, so a member replaces another row. That is two steps, to a blank and back, and the ceiling
# allows for both. An attack that stays far below it may just be weak; [stronger ones](strong_attacks.ipynb)
# come later.
#
# ## Data
#
# | data | features | classes | labels |
# |---|---|---|---|
# | synthetic | 50 uniform numbers | 2 to 200 | k-means |
# | CIFAR-100 | 50 principal components | 20, 100 | its own |
# | Ta-Feng, standing in for Purchase | 599 bits | 2 to 100 | k-means |
# | Jester, standing in for Netflix | 100 ratings | 2 to 100 | k-means |
# | Adult | 13 numbers and categories | 2 | its own |
#
# Purchase and Netflix may not be redistributed, and we did not have them. Our CIFAR components were made
# from a public PNG export, which was not checked against the official archive. PCA and k-means see every
# row, and we treat that preparation as public, as the paper does. The manual has [each data set's source
# and terms](../book/manual/datasets.md).
