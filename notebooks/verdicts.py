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

# %% tags=["parameters", "remove-cell"]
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
seed = 0
out = None  # where a computed profile keeps its studies; by default runs/PROFILE

# %% tags=["remove-cell"]
from dpnotes.report import notebook

notebook.begin()


from dpnotes.analysis import claims
from dpnotes.book import leaks, verdicts
from dpnotes.book.profiles import results_for

files = {"cifar100": cifar100, "ta-feng": ta_feng, "jester": jester, "purchase": purchase, "netflix": netflix}
shown = results_for(
    data.split(","),
    profile,
    classes=classes,
    methods=methods,
    epsilons=epsilons,
    repeats=repeats,
    seed=seed,
    files=files,
    out=out,
)
arms = verdicts.arms_of(shown.table)

# %% tags=["remove-input"]
table = verdicts.summary(arms)
notebook.say(verdicts.tally(table), verdicts.survivors(table), shown.note)
notebook.table(table)

# %% [markdown]
# Each claim is turned into tests of a measured quantity. It **holds** if every 95% interval lies in the
# range that the claim needs, **fails** if any lies wholly outside, and is otherwise **unclear**.
#
# A quantity is averaged over the eleven budgets, then over *tasks* (a data set with one class count). Adult, which
# the paper did not use, is left out. Intervals come from the repeats, so they speak of these tasks and not of
# tables in general; each cell also gives the lowest and highest task. Where some task has a value in only one
# repeat, the interval comes from the spread between tasks, and is marked †.
# None is corrected for the number of tests. A
# ratio such as ×3 means three times the ε. In the first column of results, names stand for the `paper-` methods.
#
# The criteria are our reading of the paper's words, which give no thresholds. We revised them with the results
# in view, and show a second reading for Takeaways 2 and 6.
# Two inflection points count as the
# same within a factor of 3. Classes have no influence if ten times as many move a point by less than a
# factor of 2.
#
# In fairness to the authors: "as published" means our own rewriting of their methods, on stand-ins for two
# of their three real data sets, with the attacks as their text describes them. They published their code,
# which is what made this check possible. A claim that fails here may hold on their data.

# %% [markdown]
# ## Takeaway 1: later noise, better models
#
# **Their text:** for a given ε, models predict better when the noise goes in at S2 or S3 than at S1.
#
# **Their code:** gives the three stages different guarantees at the same stated ε.
#
# **Our test:** for each model, accuracy at its later stage against accuracy at S1.

# %% tags=["hide-input"]
verdicts.judge(claims.later_stages_predict_better, arms)
notebook.say(verdicts.where_the_s2_network_leads(arms))

# %% [markdown]
# **We infer:** S1 pays for something that the others do not offer. Each row must hide by itself, with no
# curator to pool it with the rest. Where the paper's S2 network trails its S1 network, we blame the unequal
# guarantees and not the stage: S2 gets [far more noise than its ε needs](delta.ipynb), while S1 keeps its true
# labels, and so can always guess the commonest class.

# %% [markdown]
# ## Takeaway 2: earlier noise, smaller leaks
#
# **Their text:** to cut attack advantage with the least noise, add it early, in the order S1, S2, S3. The next
# takeaway reads this as the order of the attacks' inflection points.
#
# **Their code:** adds far more noise at S2 than its ε needs, and too little at S3.
#
# **Our test:** the membership attack turns at a larger ε for each earlier stage. The paper finds next to no leak
# in its own S2 network, which so has no such point, and is not tested here or in Takeaway 5.

# %% tags=["hide-input"]
verdicts.judge(claims.earlier_stages_resist_longer, arms)

# %% [markdown]
# The words can also mean that at one ε, each later stage leaks more. We do not count this reading: the paper
# itself reports that its S2 network leaks ten times less than its S1 network (section 4.2.2).

# %% tags=["hide-input"]
verdicts.judge(claims.earlier_stages_leak_less, arms)

# %% [markdown]
# **We infer:** this attack needs a model that has learnt, so the order largely mirrors that of accuracy. A
# stronger attack can find a leak even in a model that only guesses, as the last section shows.

# %% [markdown]
# ## Takeaway 3: the method sets where attacks start
#
# **Their text:** the amount of noise does not influence the inflection point of either attack; the method and the
# stage do.
#
# **Their code:** has no part in this, since the paper reads inflection points off its figures.
#
# **Our test:** for Naive Bayes, which leaks at both its stages in both runs, each attack's two inflection points
# differ.

# %% tags=["hide-input"]
verdicts.judge(claims.the_stage_sets_where_attacks_turn, arms)

# %% [markdown]
# **We infer:** an inflection point is itself an amount of noise, so only the second half of the claim can
# be tested.

# %% [markdown]
# ## Takeaway 4: classes raise leaks, and move nothing
#
# **Their text:** the number of classes is unlikely to affect the inflection point of accuracy or of an
# attack, though more classes leak more.
#
# **Their code:** sizes S3's noise without regard to the number of classes.
#
# **Our test:** what ten times the classes do to each inflection point, within each data set, and to the leak. A
# curve with no point in range drops out, which hides part of the shift for the paper's S2 network: see
# [its panel](accuracy.ipynb).

# %% tags=["hide-input"]
verdicts.judge(claims.classes_raise_leaks_but_move_no_inflection, arms)

# %% [markdown]
# **We infer:** the claim has two halves, and its rows can be read apart. For S3, the independence from
# classes is built into the noise rule, and [goes when that alone is corrected](accuracy.ipynb).

# %% [markdown]
# ## Takeaway 5: attacks turn where accuracy does
#
# **Their text:** the inflection points of accuracy loss and of both attacks lie at about the same ε.
#
# **Their code:** records the membership attack's AUC; how that became an advantage is not published.
#
# **Our test:** the ratio of the two points, on tasks where both exist.

# %% tags=["hide-input"]
verdicts.judge(claims.attacks_turn_where_accuracy_does, arms)

# %% [markdown]
# **We infer:** where the attack turns later than accuracy, some budgets are useful and defeat this attack.
# That is not safety: stronger attacks may turn sooner.

# %% [markdown]
# ## Takeaway 6: S3 Naive Bayes is best
#
# **Their text:** over a wide range of limits on loss and on ε, S3 Naive Bayes is the superior method.
#
# **Their code:** gives that method too little noise, and its nearest rival too much.
#
# **Our test:** on the paper's own measure, ACL, it beats each other method.

# %% tags=["hide-input"]
verdicts.judge(claims.s3_naive_bayes_is_best, arms)

# %% [markdown]
# **We infer:** ACL flatters a weak model, which has little to lose. Here is the same test on accuracy itself,
# which the paper does not claim, and we do not count.

# %% tags=["hide-input"]
verdicts.judge(claims.s3_naive_bayes_is_most_accurate, arms)

# %% [markdown]
# ## Takeaway 7: synthetic data foretells real data
#
# **Their text:** synthetic and real data give similar trends, so inflection points might be estimated
# without the data.
#
# **Their code:** has no such estimate; the paper offers it as a prospect.
#
# **Our test:** how far each real task's inflection point lies from the synthetic one with as many classes.

# %% tags=["hide-input"]
verdicts.judge(claims.real_data_turns_where_synthetic_does, arms)

# %% [markdown]
# **We infer:** features and the balance of classes matter as well as their number. [A later
# chapter](estimate.ipynb) builds the estimate and measures its error.

# %% [markdown]
# ## The abstract: classes do not move the trade-off
#
# **Their text:** the number of classes is unlikely to influence where the trade-off occurs, which the
# authors call counter-intuitive.
#
# **Their code:** is as for Takeaway 4.
#
# **Our test:** the part of Takeaway 4 that concerns accuracy.

# %% tags=["hide-input"]
verdicts.judge(claims.classes_do_not_move_the_trade_off, arms)

# %% [markdown]
# **We infer:** the intuition has arithmetic behind it. More classes leave fewer rows in each, to outweigh
# the same noise.

# %% [markdown]
# ## The abstract: perturb inputs for high privacy
#
# **Their text:** under strict privacy, perturbing the input trades away less utility than later noise.
#
# **Their code:** leaves S1's labels untouched, so an S1 model always knows the commonest class.
#
# **Our test:** at ε of 0.1 or less, the S1 network, which wins those rows of Table 4, loses less than each
# later stage.

# %% tags=["hide-input"]
verdicts.judge(claims.input_noise_wins_at_high_privacy, arms)

# %% [markdown]
# **We infer:** at these budgets a win for S1 is the win of a majority guess, made from labels that were
# never protected.

# %% [markdown]
# ## Two checks that the paper could not make
#
# Stage and model are mixed up in the paper. With logistic regression at all three stages, Takeaway 1 can be
# tested on one model.

# %% tags=["hide-input"]
stages = results_for(["stages-adult", "stages-cifar100", "stages-dry-bean", "stages-bank"], profile, seed=seed, out=out)
verdicts.judge(claims.later_stages_win_for_one_model, {"with equal guarantees": claims.Arm(stages.table)})

# %% [markdown]
# The verdicts above use the paper's membership attack. Here it is beside the strongest that we ran, at the
# smallest and largest budgets of [that chapter](strong_attacks.ipynb). The sign ≈ joins neighbours that lie
# within two standard errors.

# %% tags=["hide-input"]
attacked = results_for(["attacks-adult", "attacks-synthetic"], profile, seed=seed, out=out)
notebook.table(leaks.rankings(attacked))
