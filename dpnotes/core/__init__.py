"""The mechanisms, methods and attacks, on arrays. It is all that a reader needs to check the book against the paper.

Read `schema.py`, then the folders in this order. Each imports only those before it.

- `privacy`: noise, and what it costs.
- `methods`: models that are trained with that noise.
- `attacks`: what a trained model gives away.

Terms:

- A *schema* is what is public about a table: each column's bounds or categories, and the outcome.
- The *outcome* is what is predicted: a list of classes, or a bounded number. Its *task*, classification or regression,
  is the key by which the loss, the measures (`tasks.py`) and the attacks' signal are looked up.
- A *blank* row is still counted, and holds nothing. Two tables are *neighbours* if one row of one is blank in the
  other. The literature calls this zero-out adjacency. Every sensitivity here is for such a pair.
- A *stage* is where noise goes: into the input (S1), the training (S2), or the fitted parameters (S3).
- A method is *sound* if dpnotes derives and tests its guarantee. The paper's methods, other libraries' and a user's
  own are not.

Nothing here imports the package's other folders. The one exception is `methods/inputs.py`, which borrows the table
reader when an estimator is given a DataFrame or a schema file.
"""
