"""The public functions: arguments in, one call, an answer. This folder alone joins `studies` and `releases`.

A file holds the functions that need the same imports, so that using one loads no other's libraries. Wherever a function
takes a list, it also takes the command's comma-separated text, in which double quotes protect a comma. `**reading`
stands for the fields of `Reading`, which say how a table is read.
"""
