# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Auditing the guarantees
#
# **Does each method's code keep the promise that its ε makes?**

# %% mystnb={"code_prompt_show": "Show the parameters"} tags=["parameters", "hide-cell"]
profile = "published"  # "published" reads stored audits, "quick" runs a few, and "full" runs them all
methods = None  # names or groups, such as ["s3-nb", "paper"]; None means all that the profile has
epsilon = 1.0
jobs = None  # worker processes for the full profile; by default, one a core
seed = 0  # for the audits that run live

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show the setup"} tags=["hide-cell"]
from dpbook.notebook import begin, say

begin()

import altair as alt
import numpy as np

from dpbook.audits import NOT_CAUGHT, VIOLATED, load_audits
from dpbook.charts import GREY, finish, row_labels, series

audits = load_audits(profile, methods, epsilon, seed, jobs)
controls, tested = audits[audits["group"] == "control"], audits[audits["group"] != "control"]


def with_bounds(audits):
    return "; ".join(f"`{row.audit}` (ε ≥ {row.proved:.2f})" for row in audits.itertuples())


# %% jupyter={"source_hidden": true} tags=["remove-input"]
caught, sound = tested[tested["verdict"] == VIOLATED], tested[tested["group"] == "sound"]
answers = ["No audit on this page refutes a method's claim."]
if len(caught):
    answers = [f"Not every one. These leak more than they claim: `{'`, `'.join(caught['method'].unique())}`."]
if len(sound):
    answers.append(
        f"Of {len(sound)} audits of {sound['method'].nunique()} sound methods,"
        f" **{(sound['verdict'] == VIOLATED).sum() or 'none'}** found a violation. The"
        f" bounds proved for them run from {sound['proved'].min():.2f} to {sound['proved'].max():.2f}, against a claim"
        f" of {epsilon:g}."
    )
say(
    *answers,
    "An audit can refute a guarantee. It can never confirm one, since a stronger attack may exist.",
    f"*This page shows the **{profile}** profile at ε = {epsilon:g}: {len(audits)} audits, from "
    f"{audits['fits'].sum():,} fits, {'read from a file' if profile == 'published' else 'run live'}.*",
    "*Quick audits train fewer models than published ones, and so prove less.*" if profile == "quick" else "",
)

# %% [markdown]
# ## A game with a coin
#
# A proof covers an algorithm, and a bug lives in code. An audit tests the code.
#
# Build a table with one conspicuous row, the *canary*. Toss a coin: heads, the canary stays; tails, it
# is blank. Train, look at the model, and guess how the coin fell. If the method is (ε, δ)-DP, then for
# any rule that calls heads,
#
# $$\Pr[\text{call} \mid \text{heads}] \le e^{\varepsilon} \Pr[\text{call} \mid \text{tails}] + \delta,$$
#
# and likewise for tails. So a rule that is right too often proves that ε is large.
#
# Start with a case whose answer is known: a sum of values between 0 and 1, with Laplace noise. The canary is 10, far
# out of range.

# %%
rng = np.random.default_rng(seed)
crowd, canary = rng.random(100), 10.0


def noisy_sum(values, runs):
    return values.clip(0, 1).sum() + rng.laplace(scale=1 / epsilon, size=runs)


# %% [markdown]
# Our rule calls heads when the answer is more than 1 above the crowd's sum. Measure how often it does so with the
# canary, and how often without. To be cautious, take the low end of the first rate's interval, and the high end of the
# second's. Here δ is 0, so the log of their ratio is a lower bound on ε, with 95% confidence.

# %%
from scipy.stats import binomtest


def audit(mechanism, runs=20_000):
    heads, tails = mechanism(np.append(crowd, canary), runs), mechanism(crowd, runs)
    right, wrong = (binomtest(int((answers > crowd.sum() + 1).sum()), runs) for answers in (heads, tails))
    return np.log(max(1, right.proportion_ci().low / wrong.proportion_ci().high))


print(f"claimed: ε = {epsilon:g}; proved: ε ≥ {audit(noisy_sum):.2f}")

# %% [markdown]
# ## Break it in one line
#
# Forget to clip. On ordinary rows the answers look exactly as they did, so no ordinary test would notice.


# %%
def unclipped_sum(values, runs):
    return values.sum() + rng.laplace(scale=1 / epsilon, size=runs)


print(f"claimed: ε = {epsilon:g}; proved: ε ≥ {audit(unclipped_sum):.2f}")

# %% [markdown]
# `dpnotes.audit` plays the same game with a whole training run. It chooses its rule on a third of the fits and scores
# it on the rest, so that a lucky choice cannot pass for a leak.
#
# Where training is slow, one table holds many canaries, each with its own coin, and we use the bound of
# Steinke, Nasr and Jagielski (2023). The [manual](../book/manual/audit.md) lists the tables.
#
# ## Can the audit catch a bug?
#
# An audit that catches nothing may simply be blind. So we break some methods on purpose, leave their
# claims as they were, and audit them as we do the originals. `audits` holds the stored results, a row for each.
#
# The tick is the claim, and the dot is what the audit proves. The diamond is what an attack that never
# errs would have proved from the same number of fits.

# %%
MARKS = {"claimed": "claimed", "proved": "proved: ε is at least this", "provable": "the most that could be proved"}


def bounds_chart(audits):
    named = audits.assign(audit=[f"{row.audit}: ε ≥ {row.proved:.2f}, {row.verdict}" for row in audits.itertuples()])
    marks = named.rename(columns=MARKS).melt("audit", list(MARKS.values()), "mark", "epsilon")
    told_apart = series(
        marks, "mark", colours=[GREY, "#D55E00", "#56B4E9"], shapes=["M0,-1.3L0,1.3", "circle", "diamond"]
    )
    rows = alt.Chart(marks).encode(x=alt.X("epsilon", title="ε").axis(tickCount=6), y=row_labels("audit", "Audit"))
    rail = rows.mark_line(color=GREY, opacity=0.3).encode(detail="audit")
    return (rail + rows.mark_point(size=70, strokeWidth=3, opacity=1).encode(**told_apart)).properties(
        height=alt.Step(34)
    )


# %%
broken = controls[controls["method"] != "Laplace count"]
title = (
    f"The audit catches {(broken['verdict'] == VIOLATED).sum()} of {len(broken)} methods that were broken on purpose"
)
subtitle = "A dot is the lower end of a one-sided 95% interval. A dot past its tick refutes the claim."
finish(
    bounds_chart(controls),
    title,
    f"The claimed and the proved ε of each. {title}.",
    f"The top row is a correct noisy count, for comparison. {subtitle}",
)

# %% [markdown]
# ## Every method's claim
#
# Methods that you have not met yet are in [the next
# chapter](stage_or_model.ipynb), and a word in brackets names the *design*: the table that we build. `outlier` has a
# row far from the rest, `rare-label` has the only row of a class, and `lone-row` has one row in all. A `crowd` holds
# many canaries, and `number` means that the label is one. The [manual](../book/manual/audit.md#designs) has each.

# %%
title = f"{(tested['verdict'] == VIOLATED).sum()} of {len(tested)} audits show a larger leak than was claimed"
finish(bounds_chart(tested), title, f"The claimed and the proved ε of each method. {title}.", subtitle)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
findings = {
    "paper-s1-nb": "It adds noise to features and none to labels, so we planted the only row of a class.",
    "paper-s1-nn": "It too leaves labels as they are, and gets the same canary.",
    "paper-s3-nb (outlier)": "Its class counts are exact, and its noise follows the private rows' range.",
    "paper-s3-nb (equal-counts)": "Here we swap the canary for another row of its class. Counts and ranges stay "
    "equal, so one flaw is left: the noise is sized for a mean over the whole table, though each mean is over one "
    "class. A swap is two changes, so we double the claim, as we would for a sound method.",
    "diffprivlib-nb (rare-label)": "It takes its list of classes from the private rows, as its guarantee "
    "here warns, so we planted the only row of a class.",
}
say(
    *(
        f"**`{row.audit}`: {row.verdict}.** {findings[row.audit]} The audit proves ε ≥ {row.proved:.2f} "
        f"against a claim of {row.claimed:g}, and could have proved {row.provable:.2f} at most."
        for row in tested.itertuples()
        if row.audit in findings
    ),
    "Each bound holds with 95% confidence by itself. Among many audits, a correct method may be marked as violating"
    " its claim by chance.",
)

# %% [markdown]
# ## Where an audit is blind
#
# A bound near the claim says that the method could not have claimed much less. A bound far below it says
# little: either the method adds more noise than it needs, or the attack is weak.

# %% jupyter={"source_hidden": true} tags=["remove-input"]
not_caught = tested[tested["verdict"] == NOT_CAUGHT].sort_values("proved", ascending=False)
is_close = not_caught["proved"] >= not_caught["claimed"] / 2
say(
    f"These reach at least half of their claim: {with_bounds(not_caught[is_close])}." if is_close.any() else "",
    f"These do not: {with_bounds(not_caught[~is_close])}." if not is_close.all() else "",
)

# %%
table = audits.drop(columns=["audit", "group"])
table.assign(**{name: table[name].map("{:.2f}".format) for name in MARKS})

# %% [markdown]
# Our audits have four blind spots.
#
# - **Gaussian noise** leaks its full ε only in outputs about as rare as δ, which an audit of this size does not
#   see. We assume nothing about the noise's shape, so bounds for DP-SGD stay well below the claim.
# - **The attacker sees only the final model.** The proofs also cover every noisy report, sum and gradient on
#   the way. A learner that runs on noisy reports hides much of what they leak.
# - **Each table has one column,** of numbers or of categories. A bug that needs many columns, or the other type, would
#   go unseen. The test suite checks those sensitivities directly, on neighbouring tables.
# - **The last digits** of floating-point numbers, and the running time, are not attacked.
#
# ## What to take with you
#
# - Test the code as well as the proof, and test the audit on code that you know is broken.
# - Read a bound beside the most that was provable. An audit with too few fits could not have caught anything.
# - "Not caught" is not "private".
#
# To audit your own estimator, call `dpnotes.audit`.
#
# ## Exercises
#
# **1.** Break the sum more subtly: keep the clipping, but add only 90% of the noise. How many runs does the audit need?


# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
def thrifty_sum(values, runs):
    return values.clip(0, 1).sum() + rng.laplace(scale=0.9 / epsilon, size=runs)


for runs in (200, 2_000, 20_000, 200_000):
    print(f"{runs:>7,} runs: ε ≥ {audit(thrifty_sum, runs):.2f}, against a claim of {epsilon:g}")

# %% [markdown]
# **2.** Audit the unclipped sum again, with a canary of 0.5. What does a passed audit prove?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
canary = 0.5
print(f"proved: ε ≥ {audit(unclipped_sum):.2f}. The bug is still there: this canary never meets it.")
