"""Shows why a method gave its answer.

Read explanation.py first, which gathers the reasons. word_effects.py measures word importances, and
prompt_views.py shows the prompts and the model's own words for the blank.
"""
