"""Short ways to fill and edit an experiment."""

from fewshot_core.app.bringing import IncomingFile, bring
from fewshot_core.labelling import classes


def with_file(experiment, content, kind=None, name="file.csv", **choices):
    return bring(experiment, IncomingFile(content, name, kind, **choices)).change(experiment)


def ids_of(experiment, *names):
    return [experiment.class_named(name).id for name in names]


def renamed_class(experiment, old, new):
    return classes.rename_class(experiment, experiment.class_named(old).id, new)


def offers_of(queue):
    """Do what Label does before each redraw, and return the texts that it would show."""
    queue.advance()
    return queue.at_hand
