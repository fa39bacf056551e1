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
# model. It assumes a little probability and scikit-learn, and nothing about privacy.

# %% mystnb={"code_prompt_show": "Show the parameters"} tags=["parameters", "hide-cell"]
profile = "published"  # every profile gives the same page
seed = 0
epsilon = 1.0  # the budget of one salary report
draws = 10_000  # runs of each simulation
splits = 100  # training and test splits for each regression

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the setup"} tags=["hide-cell"]
from dpbook.notebook import begin, say

begin()

import math

import altair as alt
import numpy as np
import pandas as pd

from dpbook.charts import band, finish, level, log_x, series
from dpnotes import InputError

for name, value in {"epsilon": epsilon, "draws": draws, "splits": splits}.items():
    if not 0 < value < math.inf:
        raise InputError(f"{name} must be a finite number above 0, not {value}.")

rng = np.random.default_rng(seed)
SPREAD = "Medians; bands hold 90% of runs"


def spread(samples):
    """The median, and the range that holds the middle 90%."""
    low, median, high = np.quantile(samples, [0.05, 0.5, 0.95])
    return {"low": low, "median": median, "high": high}


# %% [markdown]
# ## Two averages give away a salary
#
# Each month, a firm publishes its head count and its average salary. No names, and no single salary.
# Between January's report and February's, one person joins.


# %%
def difference(before, after):
    """Each report is a head count and an average salary."""
    return after[0] * after[1] - before[0] * before[1]


january, february = (100, 55_000), (101, 56_000)
difference(january, february)

# %% [markdown]
# A count times an average is a payroll, and the rise in the payroll is the newcomer's pay, to the dollar.
# This is a *differencing attack*. Each report looks harmless; the leak lies between them.
#
# One defence is to nudge all four numbers a little. The reports stay useful, and the same sum now
# gives nonsense:

# %%
difference((103, 55_500), (99, 56_600))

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
#
# The two folded cells at the top set `epsilon`, a seeded random generator `rng`, and how many `draws` and `splits` we
# average over. They also define `spread`, which gives the median and the middle 90% of many runs.

# %%
CAP = 200_000
salaries = np.append(np.full(100, 55_000), 156_000)

count = len(salaries) + rng.laplace(scale=1 / (epsilon / 2))
payroll = salaries.clip(0, CAP).sum() + rng.laplace(scale=CAP / (epsilon / 2))
print(f"February: {count:.0f} people, on {payroll / count:,.0f} dollars each")

# %% [markdown]
# Dividing costs no more privacy, and nor does anything else done to private outputs without going back
# to the table. Now repeat the attack on many pairs of noisy reports, at firms of several sizes.


# %%
def private_report(salaries, epsilon, rng, draws):
    """Many runs of that report, which is ε-DP for one person joining or leaving."""
    count = len(salaries) + rng.laplace(scale=1 / (epsilon / 2), size=draws)
    payroll = salaries.clip(0, CAP).sum() + rng.laplace(scale=CAP / (epsilon / 2), size=draws)
    count = np.maximum(np.round(count), 1)
    return count, payroll / count


# %%
runs, errors = np.random.default_rng(seed), []
for staff in (100, 1_000, 10_000, 100_000):
    before = np.full(staff, 55_000)
    after = np.append(before, 156_000)
    first, second = private_report(before, epsilon, runs, draws), private_report(after, epsilon, runs, draws)
    attack_error, average_error = abs(difference(first, second) - 156_000), abs(second[1] - after.mean())
    errors.append({"staff": staff, "estimate": "attacker's estimate of one salary", **spread(attack_error)})
    errors.append({"staff": staff, "estimate": "published average salary", **spread(average_error)})
errors = pd.DataFrame(errors)

# %%
dollars = alt.Axis(format="$,~f", values=[10.0**power for power in range(-4, 10)])
error = alt.Y("median", title="Absolute error", axis=dollars).scale(type="log")
line = alt.Chart(errors).mark_line(point=True)
line = line.encode(x=log_x(errors, "staff", "Employees"), y=error, **series(errors, "estimate"))
finish(
    band(line) + line + level(line, 156_000 - 55_000, "guessing a typical salary"),
    title="A larger firm sharpens the average, but not the attack",
    description="Error against staff, on log scales. The average's error falls, and the attacker's stays level.",
    subtitle=SPREAD,
)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
attack_miss, average_miss = (own.set_index("staff")["median"] for _, own in errors.groupby("estimate"))
say(
    f"With ε = {epsilon:g} and a cap of {CAP:,} dollars, the attack on our firm typically misses a salary "
    f"of 156,000 by **{attack_miss[100]:,.0f}**. The published average is typically "
    f"off by {average_miss[100]:,.0f} with 100 employees, and by {average_miss[10_000]:,.0f} with "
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
# count, asks for the new one repeatedly, and makes the best possible guess. A rise near 1 suggests that the person
# joined, and one near 0 that they did not. So the attacker scores each answer from −1 to 1, and says "joined" if the
# total is positive. With a total budget of ε, no attacker is right with probability above $e^{\varepsilon} / (1 +
# e^{\varepsilon})$.


# %%
def right_guesses(questions, epsilon, rng, draws):
    """In how many of `draws` games the best attacker tells whether the person joined."""
    joined = rng.integers(0, 2, draws)
    rises = joined[:, None] + rng.laplace(scale=1 / epsilon, size=(draws, questions))
    evidence = (2 * rises - 1).clip(-1, 1)  # each answer's score: its log-likelihood ratio, over ε
    return int(((evidence.sum(axis=1) > 0) == joined).sum())


runs, each = np.random.default_rng(seed), 0.25
guesses = pd.DataFrame({"questions": [1, 3, 10, 30, 100, 300]})
guesses["right"] = [right_guesses(questions, each, runs, draws) / draws for questions in guesses["questions"]]
guesses["ceiling"] = 1 / (1 + np.exp(-each * guesses["questions"]))

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the chart's code"} tags=["hide-input"]
from scipy.stats import binomtest

ends = [binomtest(round(right * draws), draws).proportion_ci(method="wilson") for right in guesses["right"]]
attacker = guesses.assign(line="best attacker", low=[end.low for end in ends], high=[end.high for end in ends])
ceiling = guesses.assign(line="ceiling set by the summed budget", right=guesses["ceiling"])
lines = pd.concat([attacker, ceiling]).drop(columns="ceiling")
right = alt.Y("right", title="Right guesses").scale(domain=[0.45, 1], nice=False).axis(format="%")
line = alt.Chart(lines).mark_line(point=True)
line = line.encode(x=log_x(lines, "questions", "Times the question is asked"), y=right, **series(lines, "line"))
finish(
    band(line) + line + level(line, 0.5, "chance"),
    title="Asking again wears the noise away",
    description="Right guesses against the number of answers. They climb, under the ceiling that the budget sets.",
    subtitle="The band is a 95% interval",
)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
once, often = guesses.iloc[0], guesses.iloc[-1]
say(
    f"After one answer at ε = {each}, the attacker is right {once.right:.0%} of the time (the ceiling is "
    f"{once.ceiling:.0%}). After {often.questions:.0f} answers, it is **{often.right:.0%}**. Adding budgets "
    "up is safe, but pessimistic when there are many. Later chapters add them up more tightly.",
    "That takes a slightly weaker promise, called **(ε, δ)-DP**, which adds a tiny number, δ, to the right-hand side of"
    " [our inequality](#the-promise). Roughly, δ is the chance that the promise fails.",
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
def randomised_response(truth, heads, rng):
    return np.where(rng.random(truth.shape) < heads, truth, rng.random(truth.shape) < 0.5)


def debias(share_of_yes, heads):
    return (share_of_yes - (1 - heads) / 2) / heads


truth = np.arange(10_000) < 2_000
said = randomised_response(truth, heads=0.5, rng=rng)
print(f"true {truth.mean():.1%}, said yes {said.mean():.1%}, debiased {debias(said.mean(), heads=0.5):.1%}")

# %% [markdown]
# Now repeat the survey, with coins from 10% to 90% heads. The number of yeses is the sum of two binomial draws, so
# there is no need to toss every coin.


# %%
def coin_epsilon(heads):
    return np.log((1 + heads) / (1 - heads))


runs, surveys = np.random.default_rng(seed), []
for percent in range(10, 91, 5):
    for people in (100, 300, 1_000, 3_000, 10_000):
        heads, yes = percent / 100, round(truth.mean() * people)
        said = runs.binomial([yes, people - yes], [(1 + heads) / 2, (1 - heads) / 2], (draws, 2)).sum(axis=1) / people
        setting = {"percent": percent, "epsilon": coin_epsilon(heads), "people": people}
        surveys.append(setting | {"estimate": "share who said yes"} | spread(said))
        surveys.append(setting | {"estimate": "debiased estimate"} | spread(debias(said, heads)))
surveys = pd.DataFrame(surveys)

# %% [markdown]
# Drag the slider to bend the first coin. Fewer heads give more privacy, and then it takes more people to
# reach the same precision.

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the chart's code"} tags=["hide-input"]
slider = alt.param(name="heads", value=50, bind=alt.binding_range(min=10, max=90, step=5, name="Chance of heads, % "))
coin = alt.Chart(surveys).transform_filter(alt.datum.percent == slider)
share = alt.Y("median", title="Share of people").scale(domain=[-0.1, 0.7], nice=False).axis(format="%")
line = coin.mark_line(point=True, clip=True)
line = line.encode(x=log_x(surveys, "people", "People surveyed"), y=share, **series(surveys, "estimate"))


def caption(row, people, words):
    """A line of text under the chart. `words` is a Vega expression, so it follows the slider."""
    survey = coin.transform_filter(f"datum.people == {people} && datum.estimate == 'debiased estimate'")
    text = survey.mark_text(align="left", x=-40, y="height", dy=118 + 18 * row, fontSize=13)
    return text.transform_calculate(words=words).encode(text="words:N")


lands = "'land from ' + format(datum.low, '.0%') + ' to ' + format(datum.high, '.0%')"
sentence = (
    caption(0, 100, "'This coin has ε = ' + format(datum.epsilon, '.2f') + '. Nine surveys in ten'")
    + caption(1, 100, f"{lands} + ' with 100 people, and'")
    + caption(2, 10_000, f"{lands} + ' with 10,000.'")
)
finish(
    (band(line) + line + level(line, truth.mean(), "true share") + sentence).add_params(slider),
    title="Debiased answers close in on the truth",
    description="Survey results against size. The raw share is pulled towards a half, and the debiased one is not.",
    subtitle=SPREAD,
)

# %% [markdown]
# ## A private model
#
# A trained model is one more answer computed from a table, and can leak in the same way. Take
# scikit-learn's diabetes data: 442 patients, and a score for how far the disease had progressed a year
# later. A first try might predict that score from age and sex, with a ready-made library: IBM's diffprivlib, at its
# default ε of 1.
#
# That library adds noise to the formula for the squared error, and then finds the weights that minimise it. We silence
# its warnings, and explain the one that matters below.

# %%
import warnings

import diffprivlib


def noisy_regression(X, y, **settings):
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        fresh_budget = diffprivlib.BudgetAccountant()
        return diffprivlib.models.LinearRegression(accountant=fresh_budget, **settings).fit(X, y)


# %% [markdown]
# One run of a random procedure says little, so we repeat it, each time training on a fresh 80% of the patients.

# %%
from sklearn.datasets import load_diabetes
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import ShuffleSplit

X, y = load_diabetes(return_X_y=True)
X, noise, errors = X[:, :2], np.random.RandomState(seed), []
folds = list(ShuffleSplit(splits, test_size=0.2, random_state=seed).split(X))
for train, test in folds:
    fits = [model.fit(X[train], y[train]) for model in (DummyRegressor(), LinearRegression())]
    fits.append(noisy_regression(X[train], y[train], random_state=noise))
    errors.append([abs(fit.predict(X[test]) - y[test]).mean() for fit in fits])
errors = pd.DataFrame(errors, columns=["mean", "plain", "noisy"])

# %% jupyter={"source_hidden": true} tags=["remove-input"]
typical = errors.median()
say(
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
# noise. To mend it, we take the raw measurements, and write down round bounds that we treat as public. Such a list
# is a *schema*, and anything outside it is clipped. We also try two features that do carry a signal.
#
# Least squares needs only sums: of products of the features, and of each feature times the score. This book's private
# linear regression, `s3-lr`, adds noise to those sums, once, and then solves for the weights.

# %%
import dpnotes

BOUNDS = {"age": (20, 80), "sex": (1, 2), "bmi": (15, 45), "bp": (60, 140)}
patients = load_diabetes(as_frame=True, scaled=False).frame


def private_regression(columns, epsilon, rng):
    numbers = [dpnotes.Numeric(name, *BOUNDS[name], closed=True) for name in columns]  # closed: never missing
    schema = dpnotes.Schema(numbers, outcome=dpnotes.Numeric("target", 0, 350))
    return dpnotes.make_method("s3-lr", epsilon=epsilon, delta=0, schema=schema, random_state=rng)


# %%
def errors_of(model, columns):
    """The model's mean absolute error on each split."""
    X, y = patients[columns].to_numpy(), patients["target"].to_numpy()
    return [abs(model.fit(X[train], y[train]).predict(X[test]) - y[test]).mean() for train, test in folds]


noise, private = np.random.default_rng(seed), []
for features, columns in {"age and sex": ["age", "sex"], "BMI and blood pressure": ["bmi", "bp"]}.items():
    for budget in (0.1, 0.3, 1, 3, 10):
        errors = errors_of(private_regression(columns, budget, noise), columns)
        private.append({"features": features, "epsilon": budget, **spread(errors)})
private = pd.DataFrame(private)
plain, of_the_mean = (np.median(errors_of(model, ["bmi", "bp"])) for model in (LinearRegression(), DummyRegressor()))

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the chart's code"} tags=["hide-input"]
error = alt.Y("median", title="Mean absolute error").scale(type="log", domain=[40, 150], nice=False)
line = alt.Chart(private).mark_line(point=True, clip=True)
line = line.encode(x=log_x(private), y=error.axis(values=[40, 50, 70, 100, 150]), **series(private, "features"))
levels = level(line, of_the_mean, "predicting the mean") + level(line, plain, "BMI and blood pressure, no privacy")
finish(
    band(line) + line + levels,
    title="On a small table, a small ε does worse than predicting the mean",
    description="Error against ε for two pairs of features. Both fall, and only one ends far below the mean's.",
    subtitle=SPREAD,
)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
useful = private.query("features == 'BMI and blood pressure'").set_index("epsilon")["median"]
say(
    "With body mass index (BMI) and blood pressure, the plain model's median error is "
    f"{plain:.0f}, against {of_the_mean:.0f} for predicting the mean. The private model's "
    f"is **{useful[0.1]:.0f}** at ε = 0.1, **{useful[1]:.0f}** at ε = 1, and **{useful[10]:.0f}** at ε = 10. This is"
    " the price of one simple method on a few hundred rows, not the least that privacy could cost."
)

# %% [markdown]
# ## What to take with you
#
# - Aggregates leak. Noise scaled to sensitivity over ε puts a provable limit on the leak.
# - Bounds must come from outside the private data, and every answer spends budget.
# - Judge a private model over many runs, beside the plain model and a trivial guess.
# - "Differ by one person" needs spelling out. The salary reports hid whether a person joined or left. The coin hid
#   which answer they held. Our regression hid whether their row was filled in or *blank*: still counted, but adding
#   nothing to any sum. The same ε means something different under each, so the comparisons ahead fix one meaning.
# - These are demonstrations. Their noise is seeded, and ordinary floating-point noise can leak through its
#   last digits. A real release needs a sampler built for the job.
#
# We put noise in three places: on each person's **input** (the coin), inside the **training** (diffprivlib's
# regression), and on the **output** (the salary report). Which is cheapest for a classifier? That is the
# question of this book.
#
# ## Exercises
#
# **1.** A lower cap means less noise, but cuts off high salaries. For 1,000 people with salaries spread around 55,000,
# which cap gives the best average? `dpnotes.laplace_mechanism` adds the noise for you. Why could a real firm not choose
# its cap in this way?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
salaries = np.random.default_rng(seed).lognormal(np.log(55_000), 0.5, size=1_000)
for cap in (50_000, 100_000, 200_000, 400_000, 1_600_000):
    payrolls = np.full(draws, salaries.clip(0, cap).sum())  # each stands for one run
    noisy = dpnotes.laplace_mechanism(payrolls, sensitivity=cap, epsilon=epsilon, random_state=seed)
    print(f"cap {cap:>9,}: typically off by {np.median(abs(noisy / 1_000 - salaries.mean())):,.0f}")
print("This choice looked at the true salaries, so the cap itself would leak.")

# %% [markdown]
# **2.** Check the coin's ε by experiment. How much likelier is a "yes" from a true yes than from a true no?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
from_yes, from_no = (randomised_response(np.full(100_000, answer), 0.5, rng).mean() for answer in (True, False))
print(f"measured ε = {np.log(from_yes / from_no):.2f}, and the formula gives {coin_epsilon(0.5):.2f}")

# %% [markdown]
# The salaries, the coin and the regression are examples from a newsletter article. The
# [references](../book/references.md#a-note-on-the-article) credit it, and list where we part from it.
