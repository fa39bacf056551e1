# Placeholder: the jupyter-book command insists on this file.
# The real table of contents is ../_toc.yml (see dpbook/sphinx.py).
format: jb-book
root: references
