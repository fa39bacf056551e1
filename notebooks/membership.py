# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Membership inference
#
# **Can an attacker tell who was in the training data, and at what ε does that start?**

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
private = sound[sound["epsilon"] < float("inf")]
notebook.say(
    "An attack's *advantage* is the share of training rows that it flags, less the share of other rows. On the sound "
    "methods, at ε up to 1, the paper's attack gets at most "
    f"{sections.peak(private[private['epsilon'] <= 1], 'salem_mi')}. "
    f"At any budget it gets up to {sections.peak(private, 'salem_mi')}. On the paper's methods, at a stated ε up to 1, "
    f"it gets {sections.peak(paper[paper['epsilon'] <= 1], 'salem_mi')}.",
    sections.leak_starts(sound),
    shown.note,
)

# %% [markdown]
# A model is often more sure of itself on rows that it has seen. The attack of Salem and others uses only
# that: it asks the model about a row, and calls the row a member if the top probability is high enough.
#
# An advantage of 0.1 could mean flagging 55% of members and 45% of the rest.
#
# ## As published
#
# This is the paper's Figure 3.

# %% tags=["hide-input"]
sections.curves_by_method(shown, paper, "salem-mi")

# %% [markdown]
# A model leaks through the gap between how it treats old rows and new ones. The more classes there are, the
# fewer rows shape each one, and the wider that gap can be.
#
# ## With equal guarantees

# %% tags=["hide-input"]
sections.curves_by_method(shown, sound, "salem-mi")

# %% [markdown]
# ## What a flat curve does not show
#
# The dotted ceiling is what the guarantee allows, and the space beneath it belongs to attacks that we did
# not run. A low curve shows that *this* attack failed, and nothing more. It never even looks at the label.
#
# An average also hides who is at risk. An attacker who is sure of a few people does more harm than one who
# is slightly right about everyone. The chapter on [stronger attacks](strong_attacks.ipynb) measures that.
