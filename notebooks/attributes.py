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

# %% tags=["parameters", "remove-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
data = "synthetic"
path = ""  # the file, for data that needs one
classes = None  # None keeps the profile's own; otherwise a list, or text such as "2,10"
methods = None
epsilons = None
repeats = None
seed = 0
out = None  # where a computed profile keeps its studies; by default runs/PROFILE

# %% tags=["remove-cell"]
from dpnotes.report import notebook

notebook.begin()

from dpnotes.book import sections
from dpnotes.book.profiles import results_for

shown = results_for(
    [data],
    profile,
    classes=classes,
    methods=methods,
    epsilons=epsilons,
    repeats=repeats,
    seed=seed,
    files={data: path},
    out=out,
)
paper, sound = shown.of(*sections.PAPER_FAMILIES), shown.of(*sections.SOUND_FAMILIES)

# %% tags=["remove-input"]
notebook.say(
    "We measure how much more often the paper's attack guesses rightly for people in the training data than for "
    f"others. At ε up to 1, the largest gap is {sections.peak(shown.table[shown.table['epsilon'] <= 1], 'yeom_ai')}. "
    f"Over all runs, it is {sections.peak(shown.table, 'yeom_ai')}. A negative gap is a leak too: the attack then "
    "behaves differently on members, only the wrong way round.",
    shown.note,
)

# %% [markdown]
# The attack of Yeom and others hides one column of a row and tries up to 10 values for it. It knows the
# model's mean loss on the training rows, and picks the value whose loss comes nearest to that.
#
# Some guesses would be right for anyone, so the advantage is the hit rate on members less the hit rate on
# other rows. We attack all 10,000 of each for the paper's methods, and 2,500 for the sound ones.
#
# ## As published
#
# This is the paper's Figure 4.

# %% tags=["hide-input"]
sections.curves_by_method(shown, paper, "yeom-ai")

# %% [markdown]
# ## With equal guarantees

# %% tags=["hide-input"]
sections.curves_by_method(shown, sound, "yeom-ai")

# %% [markdown]
# ## Why the advantage can be negative
#
# The mean training loss is pulled up by a few badly fitted rows, so most members' losses lie below it. For
# such a row, a wrong value often raises the loss *towards* the mean, and the attack picks that. This is our
# explanation, not a measurement. It stops applying when a model fits nearly every member closely: the mean is
# then close to their losses, and the gap turns positive.
#
# The table shows both hit rates without privacy. Blind guessing among 10 values hits 0.1.

# %% tags=["hide-input"]
twins = shown.table[shown.table["epsilon"] == float("inf")]
hits = twins.rename(columns={"yeom_ai_member_hits": "members", "yeom_ai_outsider_hits": "others"})
hits = hits[hits["classes"] == hits["classes"].max()].melt(["method", "repeat"], ["members", "others"], "rows")
notebook.say(f"Hit rates with {twins['classes'].max()} classes:")
sections.means_table(hits, "value", ["method"], "rows")

# %% [markdown]
# The paper's code picks the *smallest* loss instead, which is a different attack from the one that its text
# describes. A weak attack's failure shows no safety, and [a later chapter](strong_attacks.ipynb) compares
# this one with an attacker who has no model at all.
