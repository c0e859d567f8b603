"""Arguments, progress bars and messages.

Commands import the engine only when they run, so that `--help` is quick. They do without
scikit-learn, whose import takes longer than a small fit.
"""
