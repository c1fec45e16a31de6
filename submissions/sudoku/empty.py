# Made-up sample: nothing but a comment.
