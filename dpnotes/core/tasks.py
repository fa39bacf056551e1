"""The kinds of outcome. They have a file of their own, so that the command's help loads no library."""

CLASSIFICATION, REGRESSION = TASKS = ("classification", "regression")
