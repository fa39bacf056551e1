# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A primer on differential privacy
#
# **How can you publish what a table says about a crowd, without giving away anyone in it?**
#
# Add random noise, sized to the most that one person could change the answer. That covers any one
# person's tracks, while a large crowd still shows through. A single number, ε, limits what leaks. The
# price is accuracy, and small tables pay the most.
#
# This chapter steals a salary and then protects it, runs a survey with a coin, and trains a private
# model. Its examples come from the article *A quick guide to differential privacy* (4 October 2024), and
# the last section lists where we part from it. This page is computed live, in every profile.

# %% tags=["parameters"]
profile = "published"  # every profile gives the same page
seed = 0
epsilon = 1.0  # the budget of one salary report
draws = 10_000  # runs of each simulation
splits = 100  # training and test splits for each regression

# %% tags=["hide-input"]
from dpnotes.report import notebook

notebook.begin()

import numpy as np
from IPython.display import Markdown

from dpnotes.book import primer
from dpnotes.book import primer_charts as charts

rng = np.random.default_rng(seed)

# %% [markdown]
# ## Two averages give away a salary
#
# Each month, a firm publishes its head count and its average salary. No names, and no single salary.
# Between January's report and February's, one person joins.

# %%
january = (100, 55_000)  # head count, average salary
february = (101, 56_000)

february[0] * february[1] - january[0] * january[1]

# %% [markdown]
# A count times an average is a payroll, and the rise in the payroll is the newcomer's pay, to the dollar.
# This is a *differencing attack*. Each report looks harmless; the leak lies between them.
#
# The article's defence nudges all four numbers a little. The reports stay useful, and the same sum now
# gives nonsense:

# %%
primer.difference((103, 55_500), (99, 56_600))

# %% [markdown]
# But how much nudging is enough, and against which attacks? For that we need a definition.
#
# ## The promise
#
# Call two tables *neighbours* if they differ by one person. A randomised procedure $M$ is
# **ε-differentially private** (ε-DP) if, for all neighbours $D$ and $D'$ and every set $S$ of outputs,
#
# $$
# \Pr[M(D) \in S] \le e^{\varepsilon} \, \Pr[M(D') \in S].
# $$
#
# Whatever gets published was at most $e^{\varepsilon}$ times likelier with your data than without it, and
# the other way round. That holds even against someone who knows every other row. A smaller ε is a
# stronger promise: at zero, the output says nothing about the data at all.
#
# The promise does not stop anyone from learning about people in general, and so guessing about you. It
# limits what *your row* adds to that.
#
# ### Choosing ε
#
# Suppose that an attacker knows every other row, and thinks it an even bet whether yours is there. After
# seeing the output, they can be right with probability $e^{\varepsilon} / (1 + e^{\varepsilon})$ at most.

# %%
{budget: f"{np.exp(budget) / (1 + np.exp(budget)):.3%}" for budget in (0.1, 1, 3, 10)}

# %% [markdown]
# So 0.1 is a strong promise, 1 a moderate one, and 10 rules out very little. Which is enough is a policy,
# not a theorem. This book quotes most figures at ε = 1, and follows the paper up to 1000 only to see where
# each curve ends.
#
# ## Sensitivity sizes the noise
#
# A question's **sensitivity**, Δ, is the most that one person can change its true answer. It belongs to
# the question, and to neither the noise nor the table at hand. Adding Laplace noise of scale
# $\Delta / \varepsilon$ to the answer makes it ε-DP. That is a random number centred on zero, typically of
# about that size, whose larger values become exponentially rarer.
#
# One person joining or leaving moves a head count by 1. They could move a payroll by any amount, so we
# first *clip* salaries to a cap, chosen without looking at them. The cap is then the sensitivity. Each
# of the two numbers gets half of ε.

# %%
before, after = primer.payrolls(staff=100)
cap = primer.SALARY_CAP

count = len(after) + rng.laplace(scale=1 / (epsilon / 2))
payroll = after.clip(0, cap).sum() + rng.laplace(scale=cap / (epsilon / 2))

print(f"February: {count:.0f} people, on {payroll / count:,.0f} dollars each")

# %% [markdown]
# Dividing costs no more privacy, and nor does anything else done to private outputs without going back
# to the table. Now repeat the attack on many pairs of noisy reports, at firms of several sizes.

# %% tags=["remove-input"]
salaries = primer.salary_errors([100, 1_000, 10_000, 100_000], epsilon=epsilon, draws=draws, seed=seed)
charts.salary_errors(salaries, blind_error=primer.NEWCOMER_SALARY - primer.TYPICAL_SALARY)

# %% tags=["remove-input"]
miss = salaries.set_index(["of", "staff"])["median"]
Markdown(
    f"With ε = {epsilon:g} and a cap of {cap:,} dollars, the attack on our firm typically misses a salary "
    f"of {primer.NEWCOMER_SALARY:,} by **{miss['attack', 100]:,.0f}**. The published average is typically "
    f"off by {miss['average', 100]:,.0f} with 100 employees, and by {miss['average', 10_000]:,.0f} with "
    "10,000. The payroll gets the same noise at any size, and a larger firm shares it among more people."
)

# %% [markdown]
# ## Why ε is called a budget
#
# Fresh noise averages out, so an attacker who may ask again will. Differential privacy keeps the books:
# $k$ answers that are each ε-DP are together $k\varepsilon$-DP. Someone who is in both of our monthly
# reports has spent ε twice.
#
# To watch that happen, let a fair coin decide whether a person joins. The attacker knows the old head
# count, asks for the new one repeatedly, and makes the best possible guess. With a total budget of ε, no
# attacker is right with probability above $e^{\varepsilon} / (1 + e^{\varepsilon})$.

# %% tags=["remove-input"]
each = 0.25
guesses = primer.repeated_questions([1, 3, 10, 30, 100, 300], epsilon=each, draws=draws, seed=seed)
charts.repeated_questions(guesses)

# %% tags=["remove-input"]
once, often = guesses.iloc[0], guesses.iloc[-1]
Markdown(
    f"After one answer at ε = {each}, the attacker is right {once.right:.0%} of the time (the ceiling is "
    f"{once.ceiling:.0%}). After {often.questions:.0f} answers, it is **{often.right:.0%}**. Adding budgets "
    "up is safe, but pessimistic when there are many. Later chapters use tighter accounting, which allows "
    "a tiny slack, δ, on the right of the definition: roughly, the chance that the promise fails."
)

# %% [markdown]
# ## Privacy from a coin
#
# So far, the firm saw every true salary. In *randomised response*, nobody has to be trusted. To ask an
# awkward yes-or-no question, have each person toss a coin in private:
#
# - **Heads:** tell the truth.
# - **Tails:** toss a fair coin, and say yes for heads and no for tails.
#
# Any "yes" can be blamed on the coin. If the first coin shows heads with probability $p$, a true yes says
# yes with probability $(1 + p) / 2$, and a true no with probability $(1 - p) / 2$. Their ratio gives
#
# $$
# \varepsilon = \ln \frac{1 + p}{1 - p},
# $$
#
# which is $\ln 3$ for a fair coin. The coins also pull the share of yeses towards one half. We know how
# hard they pull, so we can undo it: subtract $(1 - p) / 2$, and divide by $p$.

# %%
truth = np.arange(10_000) < 2_000
said = primer.randomised_response(truth, heads=0.5, rng=rng)
estimate = primer.debias(said.mean(), heads=0.5)

print(f"true {truth.mean():.1%}, said yes {said.mean():.1%}, debiased {estimate:.1%}")

# %% [markdown]
# Drag the slider to bend the first coin. Fewer heads give more privacy, and then it takes more people to
# reach the same precision.

# %% tags=["remove-input"]
surveys = primer.surveys([100, 300, 1_000, 3_000, 10_000], share=truth.mean(), draws=draws, seed=seed)
charts.adjustable_coin(surveys, share=truth.mean())

# %% tags=["remove-input"]
fair = surveys.query("percent == 50 and estimate == 'debiased'").set_index("people")
Markdown(
    f"With a fair coin (ε = {primer.coin_epsilon(0.5):.2f}) and a true share of {truth.mean():.0%}, nine "
    f"surveys in ten of 100 people land from {fair.low[100]:.0%} to {fair.high[100]:.0%}. With 10,000 "
    f"people, they land from {fair.low[10_000]:.1%} to {fair.high[10_000]:.1%}."
)

# %% [markdown]
# ## A private model
#
# A trained model is one more answer computed from a table, and can leak in the same way. Take
# scikit-learn's diabetes data: 442 patients, and a score for how far the disease had progressed a year
# later. The article predicts that score from age and sex, with IBM's diffprivlib and its default ε of 1:
#
# ```python
# diffprivlib.models.LinearRegression().fit(X_train, y_train)
# ```
#
# This adds noise to the coefficients of the squared-error *objective*, then minimises it. One run of a
# random procedure says little, so we repeat it, each time training on a fresh 80% of the patients.

# %%
errors = primer.unbounded_regression(splits=splits, seed=seed)

# %% tags=["remove-input"]
typical = errors.median()
Markdown(
    f"Over {splits} splits, the median of the mean absolute error is {typical['plain']:.1f} without noise "
    f"and {typical['noisy']:.1f} with it, where nine runs in ten fall from {errors.noisy.quantile(0.05):.0f} "
    f"to {errors.noisy.quantile(0.95):.0f}. For scale, ignoring the patient and always predicting the mean "
    f"scores **{typical['mean']:.1f}**. The noisy model does worse than that in "
    f"{(errors['noisy'] > errors['mean']).mean():.0%} of splits."
)

# %% [markdown]
# Age and sex say almost nothing about the score, so there was little accuracy to lose. Always look for
# the trivial baseline.
#
# There is a worse problem: **that model is not private.** Sensitivity needs bounds on the values. Given
# none, diffprivlib warns, then reads them off the patients, so one extreme patient sets the size of the
# noise. To mend it, we take the raw measurements, clip them to round bounds that we treat as public,
# and map those onto $[-1, 1]$.[^symmetric] Predictions are clipped to the score's bounds too. We also try
# two features that do carry a signal.
#
# [^symmetric]: Symmetric bounds matter. In diffprivlib 0.6.5, one sensitivity uses the lower bound where
#     it needs both. The library's own intercept would shift the bounds off centre, so we turn it off and
#     add a column of ones.

# %%
private = primer.bounded_regression([0.3, 1, 3, 10, 30], splits=splits, seed=seed)

# %% tags=["remove-input"]
charts.regression_errors(private)

# %% tags=["remove-input"]
useful = private.query("features == 'BMI and blood pressure'").set_index("epsilon")
Markdown(
    "With body mass index (BMI) and blood pressure, the plain model's median error is "
    f"{useful.plain[1]:.0f}, against {useful['mean'][1]:.0f} for predicting the mean. The private model's "
    f"is **{useful['median'][1]:.0f}** at ε = 1, and **{useful['median'][10]:.0f}** at ε = 10. When the "
    "noise is large, the objective may have no minimum at all, and the weights run away. This is the price "
    "of one simple method on a few hundred rows, not the least that privacy could cost."
)

# %% [markdown]
# ## What to take with you
#
# - Aggregates leak. Noise scaled to sensitivity over ε puts a provable limit on the leak.
# - Bounds must come from outside the private data, and every answer spends budget.
# - Judge a private model over many runs, beside the plain model and a trivial guess.
# - "Differ by one person" needs spelling out. The salary reports hid a person joining or leaving; the coin
#   and the regression hid a person's values being replaced. The same ε means something different under
#   each, so the comparisons ahead fix one meaning.
# - These are demonstrations. Their noise is seeded, and ordinary floating-point noise can leak through its
#   last digits. A real release needs a sampler built for the job.
#
# We put noise in three places: on each person's **input** (the coin), inside the **training** (the
# regression), and on the **output** (the salary report). Which is cheapest for a classifier? That is the
# question of this book.
#
# ## Where we part from the article
#
# - It gives the noise that turns 56,000 into 56,600 as −600. That noise is +600.
# - It describes sensitivity as the amount of noise. Sensitivity is one person's largest effect, and the
#   noise follows from that and ε.
# - It gives no ε for its coin, which has ε = ln 3, and does not debias the survey.
# - It presents its regression as input perturbation, but diffprivlib perturbs the objective.
# - It gives that regression no bounds, so the model is not private.
# - Its errors, 63.56 plain and 69.85 with noise, are one draw, with no trivial baseline beside them.
# - It calls the diabetes data synthetic. scikit-learn describes measurements of patients, and credits
#   Efron, Hastie, Johnstone and Tibshirani (2004).
