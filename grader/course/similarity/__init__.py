"""Finding submissions that are unusually alike. Likeness changes no mark, and is not proof."""
