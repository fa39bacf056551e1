"""Charts, the stand-alone page and the book's build glue."""
