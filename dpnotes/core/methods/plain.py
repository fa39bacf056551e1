"""A method in plain words, worked out from its stage and its summary."""

import re

from dpnotes.core.methods.registry import METHODS

# The end of a name, and a sentence.
_STAGES = {
    "S1": (
        "learnt from noisy data",
        "Random noise is added to the data first, and the model learns only from that noisy stand-in.",
    ),
    "S2": (
        "trained with noise",
        "It learns in many small steps, with random noise added at each, so that no single row can steer it far.",
    ),
    "S3": (
        "with noise added",
        "It is worked out from the true rows, and random noise is added to the result before anyone sees it.",
    ),
}
# The start of a name, and a sentence, by the first of these patterns that the summary matches.
_MODELS = {
    "additive|curve": ("a points model", "Each column adds points to a total, so a person can read how it decides."),
    "tree|forest": ("decision trees", "The model combines many short series of yes-or-no questions about a row."),
    "bayes|gaussiannb": ("a Naive Bayes model", "The model weighs each column's evidence separately."),
    "regression|linear|least squares": ("a linear model", "The model is a weighted sum of the columns."),
    "network|adaptive clipping": ("a neural network", "The model is flexible, but hard for a person to inspect."),
}


def _parts(name: str) -> list[tuple[str, str]]:
    """The model's words, then the stage's. A summary that matches no pattern speaks for itself."""
    if name not in METHODS:
        return [("your own method", "It was supplied by whoever ran the study.")]
    method = METHODS[name]
    models = [words for pattern, words in _MODELS.items() if re.search(pattern, method.summary, re.IGNORECASE)]
    ending, sentence = _STAGES.get(method.stage, ("", ""))
    return [models[0], (ending, sentence)] if models else [(method.summary, sentence)]


def plain_name(name: str) -> str:
    """With the short name that commands take."""
    return " ".join([*(words for words, _ in _parts(name)), f"({name})"])


def plain_sentence(name: str) -> str:
    return " ".join(sentence for _, sentence in _parts(name))
