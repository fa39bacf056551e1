# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Verdicts
#
# **Which of the paper's conclusions survive?**

# %% mystnb={"code_prompt_show": "Show the parameters"} tags=["parameters", "hide-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
data = "synthetic,cifar100,ta-feng,jester,adult,purchase,netflix"
cifar100 = ""  # for a computed profile, the path of each data set that you have
ta_feng = ""
jester = ""
purchase = ""
netflix = ""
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

import pandas as pd

from dpbook import claims
from dpbook.parts import TASK, private_rows
from dpbook.profiles import load_results
from dpbook.verdicts import EQUAL, PUBLISHED, both_runs, by_take_off, judge, resting_on_s2_network, summary, tally

files = {"cifar100": cifar100, "ta-feng": ta_feng, "jester": jester, "purchase": purchase, "netflix": netflix}
trials, note = load_results(
    data.split(","),
    profile,
    classes=classes,
    methods=methods,
    epsilons=epsilons,
    repeats=repeats,
    train_size=train_size,
    attacks=attacks,
    needs=["salem-mi", "yeom-ai"],
    jobs=jobs,
    seed=seed,
    files=files,
    out=out,
)
runs = both_runs(trials)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
verdicts, other_reading = summary(runs), summary(by_take_off(runs))
differs = verdicts != other_reading
cells = verdicts.mask(differs, verdicts + " (" + other_reading + ")")
unexplained = {claim.source for claim in claims.CLAIMS if resting_on_s2_network(claim.criterion, runs)}
rows = [
    f"| [{claim}](#{claim.lower().replace(' ', '-')}) | {gist} | {published}{' ‡' if claim in unexplained else ''} |"
    f" {equal} |"
    for claim, gist, published, equal in cells.itertuples(index=False)
]
UNEXPLAINED = (
    "‡ As published, this fails only through `paper-s2-nn`. With few classes, our copy of that network starts to beat"
    " guessing [at about the paper's ε](accuracy.ipynb#where-the-paper-puts-the-point). With many, ours needs a far"
    " larger ε, and the paper says that its own does not. We have not found why, so the failure may be ours."
)
say(
    tally(verdicts),
    "Seven claims are the paper's numbered takeaways, and two come from its abstract. Several are about a curve's"
    " inflection point, which can be [read in two ways](method.ipynb#measures). Our totals use the half-way point. The"
    f" paper's own, the take-off point, changes {differs.to_numpy().sum()} of the {2 * len(verdicts)} verdicts, and the"
    " table gives those in brackets.",
    "\n".join([f"| claim, and its evidence | in short | {PUBLISHED} | {EQUAL} |", "|---|---|---|---|", *rows]),
    UNEXPLAINED if unexplained else "",
    note,
)

# %% [markdown]
# ## One verdict, by hand
#
# Each claim is turned into tests of a measured quantity. It **holds** if every 95% interval lies in the
# range that the claim needs, **fails** if any lies wholly outside, and is otherwise **unclear**.
#
# Take the claim that later noise leaves a better model. For Naive Bayes, it needs the accuracy at S3, less that at S1,
# to be above 0. Measure that on five fresh splits.

# %%
import numpy as np

import dpnotes

adult = dpnotes.dataset("adult")


def accuracy(method, epsilon, repeat):
    train, test = np.split(np.random.default_rng([seed, repeat]).permutation(len(adult.y))[:20_000], 2)
    model = dpnotes.make_method(method, epsilon=epsilon, schema=adult.schema.coded(), random_state=repeat)
    return model.fit(adult.X[train], adult.y[train]).score(adult.X[test], adult.y[test])


# %%
from scipy import stats


def verdict(epsilon):
    gaps = [accuracy("s3-nb", epsilon, repeat) - accuracy("s1-nb", epsilon, repeat) for repeat in range(5)]
    low, high = stats.ttest_1samp(gaps, 0).confidence_interval(0.95)
    outcome = "holds" if low > 0 else "fails" if high < 0 else "unclear"
    return {"epsilon": epsilon, "gap": np.mean(gaps), "low": low, "high": high, "verdict": outcome}


pd.DataFrame([verdict(1.0)])

# %% [markdown]
# ## How to read the tables
#
# `judge` does the same for every test of a claim, on the stored sweep. `runs` holds two sets of results: the paper's
# methods ("as published"), and our sound ones ("with equal guarantees"). Under the first, `s1-nb` means `paper-s1-nb`,
# and so on.
#
# Each cell gives the verdict, the average, and its 95% interval, which alone decides the verdict. Then come the number
# of tasks, and the lowest and highest. A ratio such as ×3 means three times the ε. A task with no inflection point
# drops out of a test that needs one.
#
# A quantity is averaged over the eleven budgets, then over *tasks* (a data set with one class count). Adult, which
# the paper did not use, is left out. Intervals come from the repeats, so they speak of these tasks and not of
# tables in general. Where some task has a value in only one
# repeat, the interval comes from the spread between tasks, and is marked †.
# None is corrected for the number of tests.
#
# The criteria are our reading of the paper's words, which give no thresholds. We revised them with the results
# in view, and show a second reading for Takeaways 2 and 6.
# Two inflection points count as the
# same within a factor of 3. Classes have no influence if ten times as many move a point by less than a
# factor of 2.
#
# Treat the take-off point of an attack with care. An attack's advantage is small, and must clear the noise of its own
# measurement before we see it rise. That puts its take-off late, which counts against Takeaway 5. A weak attack has
# no take-off at all, and its test is then "unclear" for want of evidence.
#
# In fairness to the authors: "as published" means our own rewriting of their methods, on stand-ins for two
# of their three real data sets, with the attacks as their text describes them. They published their code,
# which is what made this check possible. A claim that fails here may hold on their data.

# %% [markdown]
# ## Takeaway 1
#
# **The claim:** later noise leaves a better model.
#
# **Their text:** for a given ε, models predict better when the noise goes in at S2 or S3 than at S1.
#
# **Their code:** gives the three stages different guarantees at the same stated ε.
#
# **Our test:** for each model, accuracy at its later stage against accuracy at S1.

# %%
judge(claims.later_stages_predict_better, runs)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
if "Takeaway 1" in unexplained:
    up_to_20 = claims.Run(runs[PUBLISHED].table.query("classes <= 20"), "paper-")
    outcome = claims.verdict_of(claims.later_stages_predict_better(up_to_20))
    say(f"{UNEXPLAINED} On the tasks with up to 20 classes, the verdict as published is: {outcome}.")

# %% [markdown]
# A mean over budgets hides where two curves cross. So here is the S2 network's accuracy less the S1 network's, budget
# by budget.


# %%
def network_gap(run):
    s2, s1 = (private_rows(run.trials(name)).set_index([*TASK, "repeat", "epsilon"]) for name in ("s2-nn", "s1-nn"))
    by_task = (s2["accuracy"] - s1["accuracy"]).groupby([*TASK, "epsilon"]).mean()
    return by_task.groupby("epsilon").mean()


gaps = pd.DataFrame({name: network_gap(run) for name, run in runs.items()})
gaps

# %% jupyter={"source_hidden": true} tags=["remove-input"]
leads = []
for name, gap in gaps.dropna(axis=1, how="all").items():
    ahead = [f"{epsilon:g}" for epsilon in gap.index[gap > 0]]
    which = f" (ε = {', '.join(ahead)})" if 0 < len(ahead) < gap.count() else ""
    leads.append(f"{len(ahead)} of {gap.count()} budgets {name}{which}")
say(f"The S2 network is ahead at {', and at '.join(leads)}." if leads else "The networks were not both run.")

# %% [markdown]
# **What the paper concedes:** where its S2 network trails, that is partly the paper's own finding, not ours. It says
# that with little noise the network does better at S1 (section 4.2.1), that its S2 network's loss never nears zero
# (4.1.3), and that the S1 network wins at the smallest budgets (Table 4). We test the takeaway as it is worded, with
# no exceptions.
#
# **We infer:** this compares trust as much as stages. Each row at S1 must hide by itself, with no curator to pool it
# with the rest, and [with a curator](#checks-that-the-paper-could-not-make) most of the gap goes. Where the paper's S2
# network trails its S1 network, we blame the unequal guarantees and not the stage: S2 gets [far more noise than its ε
# needs](delta.ipynb), while S1 keeps its true labels, and so can always guess the commonest class.

# %% [markdown]
# ## Takeaway 2
#
# **The claim:** earlier noise holds off an attack up to a larger ε.
#
# **Their text:** to cut attack advantage with the least noise, add it early, in the order S1, S2, S3. The next
# takeaway reads this as the order of the attacks' inflection points.
#
# **Their code:** adds far more noise at S2 than its ε needs, and too little at S3.
#
# **Our test:** the membership attack turns at a larger ε for each earlier stage. The paper finds next to no leak
# in its own S2 network. So that network has no inflection point, and as published we do not test it here or in Takeaway
# 5.

# %%
judge(claims.earlier_stages_resist_longer, runs)

# %% [markdown]
# The words can also mean that at one ε, each later stage leaks more. We do not count this reading: the paper
# itself reports that its S2 network leaks ten times less than its S1 network (section 4.2.2).

# %%
judge(claims.earlier_stages_leak_less, runs)

# %% [markdown]
# **We infer:** this attack needs a model that has learnt, so the order largely mirrors that of accuracy. A
# [stronger attack](strong_attacks.ipynb) can find a leak even in a model that only guesses.
#
# ## Takeaway 3
#
# **The claim:** the method sets where attacks start.
#
# **Their text:** the amount of noise does not influence the inflection point of either attack; the method and the
# stage do.
#
# **Their code:** has no part in this, since the paper reads inflection points off its figures.
#
# **Our test:** for Naive Bayes, which leaks at both its stages in both runs, each attack turns at over three times the
# ε with S1 noise as with S3 noise.

# %%
judge(claims.the_stage_sets_where_attacks_turn, runs)

# %% [markdown]
# **We infer:** an inflection point is itself an amount of noise, so only the second half of the claim can
# be tested.
#
# ## Takeaway 4
#
# **The claim:** more classes raise leaks, and move nothing.
#
# **Their text:** the number of classes is unlikely to affect the inflection point of accuracy or of an
# attack, though more classes leak more.
#
# **Their code:** sizes S3's noise without regard to the number of classes.
#
# **Our test:** what ten times the classes do to each inflection point, within each data set, and to the leak. A
# curve with no point in range drops out, which hides part of the shift for the paper's S2 network: see
# [its panel](accuracy.ipynb).

# %%
judge(claims.classes_raise_leaks_but_move_no_inflection, runs)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
say(UNEXPLAINED if "Takeaway 4" in unexplained else "")

# %% [markdown]
# **We infer:** the claim has two halves. The last row tests whether more classes leak more, and the others whether they
# move a point. For S3, the independence from classes is built into the noise rule, and [goes when that alone is
# corrected](accuracy.ipynb).
#
# ## Takeaway 5
#
# **The claim:** attacks turn where accuracy does.
#
# **Their text:** the inflection points of accuracy loss and of both attacks lie at about the same ε.
#
# **Their code:** records the membership attack's AUC; how that became an advantage is not published.
#
# **Our test:** the ratio of the two points, on tasks where both exist.

# %%
judge(claims.attacks_turn_where_accuracy_does, runs)

# %% [markdown]
# **We infer:** where the attack turns later than accuracy, some budgets are useful and defeat this attack.
# That is not safety: stronger attacks may turn sooner.
#
# ## Takeaway 6
#
# **The claim:** S3 Naive Bayes is best.
#
# **Their text:** over a wide range of limits on loss and on ε, S3 Naive Bayes is the superior method.
#
# **Their code:** gives that method too little noise, and its nearest rival too much.
#
# **Our test:** on the paper's own measure, ACL, it beats each other method.

# %%
judge(claims.s3_naive_bayes_is_best, runs)

# %% [markdown]
# **We infer:** ACL flatters a weak model, which has little to lose. Here is the same test on accuracy itself,
# which the paper does not claim, and we do not count.

# %%
judge(claims.s3_naive_bayes_is_most_accurate, runs)

# %% [markdown]
# ## Takeaway 7
#
# **The claim:** synthetic data foretells real data.
#
# **Their text:** synthetic and real data give similar trends, so inflection points might be estimated
# without the data.
#
# **Their code:** has no such estimate; the paper offers it as a prospect.
#
# **Our test:** how far each real task's inflection point lies from the synthetic one with as many classes.

# %%
judge(claims.real_data_turns_where_synthetic_does, runs)

# %% [markdown]
# **We infer:** features and the balance of classes matter as well as their number. [A later
# chapter](estimate.ipynb) builds the estimate and measures its error.
#
# ## Abstract 1
#
# **The claim:** classes do not move the trade-off.
#
# **Their text:** the number of classes is unlikely to influence where the trade-off occurs, which the
# authors call counter-intuitive.
#
# **Their code:** is as for Takeaway 4.
#
# **Our test:** the part of Takeaway 4 that concerns accuracy.

# %%
judge(claims.classes_do_not_move_the_trade_off, runs)

# %% jupyter={"source_hidden": true} tags=["remove-input"]
say(UNEXPLAINED if "Abstract 1" in unexplained else "")

# %% [markdown]
# **We infer:** the intuition has arithmetic behind it. More classes leave fewer rows in each, to outweigh
# the same noise.
#
# ## Abstract 2
#
# **The claim:** perturb inputs for high privacy.
#
# **Their text:** under strict privacy, perturbing the input trades away less utility than later noise.
#
# **Their code:** leaves S1's labels untouched, so an S1 model always knows the commonest class.
#
# **Our test:** at ε of 0.1 or less, the S1 network, which wins those rows of Table 4, loses less than each
# later stage.

# %%
judge(claims.input_noise_wins_at_high_privacy, runs)

# %% [markdown]
# **We infer:** at these budgets a win for S1 is the win of a majority guess, made from labels that were
# never protected. This verdict, like the others, is on local noise; the checks below give S1 a curator.
#
# ## Checks that the paper could not make
#
# Stage and model are mixed up in the paper. With logistic regression (`lr`) at all three stages, Takeaway 1 can be
# tested on one model. The tasks are the four tables of [a later chapter](stage_or_model.ipynb).

# %%
folders = ["stages-adult", "stages-cifar100", "stages-dry-bean", "stages-bank"]
every_stage, _ = load_results(folders, profile, jobs=jobs, seed=seed, out=out)
judge(claims.later_stages_win_for_one_model, {EQUAL: claims.Run(every_stage)})

# %% [markdown]
# Stage and trust are mixed up too, in the paper and in every verdict above: S1 is local, and the later stages have a
# curator. The paper counts a curator's synthetic data as S1, but runs none. Here is Takeaway 1 with [such
# rows](trust.ipynb), so that trust is equal as well. They are made-up rows that the curator publishes with DP.
# `s1-synth` trains logistic regression on them, and `s1-gbt` boosted trees.

# %%
judge(claims.later_stages_win_with_a_curator, {EQUAL: claims.Run(every_stage)})

# %% jupyter={"source_hidden": true} tags=["remove-input"]
local, curated = (
    100 * test(claims.Run(every_stage))[0].values.mean()
    for test in (claims.later_stages_win_for_one_model, claims.later_stages_win_with_a_curator)
)
say(
    f"Over all budgets, `s2-lr` is {local:.1f} percentage points more accurate than `s1-lr`, and {curated:.1f} more"
    f" than `s1-synth`. So for this model, a curator closes {1 - curated / local:.0%} of the gap that Takeaway 1"
    " credits to the stage."
)

# %% [markdown]
# The verdicts above use the paper's membership attack. [The next chapter](strong_attacks.ipynb#do-the-rankings-survive)
# ranks the methods again, by the strongest attack that we ran.
#
# ## Exercises
#
# **1.** Repeat the test by hand at ε = 0.01 and at ε = 1000. Does the claim hold at both ends? What does that say of
# a verdict that averages over budgets?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
print("With much noise, the gap swings from split to split. With next to none, the stage hardly matters.")
pd.DataFrame([verdict(0.01), verdict(1000.0)])

# %% [markdown]
# **2.** Our thresholds are a judgement. Would Takeaway 5 hold if "about the same ε" meant within a factor of 10, not 3?

# %% jupyter={"source_hidden": true} mystnb={"code_prompt_show": "Show a solution"} tags=["hide-cell"]
from dataclasses import replace

for name, run in runs.items():
    # The limits are base-10 logarithms.
    loosened = [replace(test, least=-1, most=1) for test in claims.attacks_turn_where_accuracy_does(run)]
    print(f"{name}: {claims.verdict_of(loosened)}")
