"""An experiment holds everything that a comparison depends on, as one immutable value.

Read its parts first: `table.py` (the rows), `classes.py` (the classes, with ids), `sources.py` (the files
that rows came from) and `setup.py` (every other choice). `experiment.py` joins them and offers the views that
the rest of the program reads. `building.py` gives out ids, `prompt.py` keeps the prompt suited to the
classes, `problems.py` says what is still wrong, and `keys.py` makes the digests that name stored fits.
"""

from .classes import TaskClass
from .experiment import Experiment, LastIds
from .keys import fit_stamp
from .setup import Setup
from .sources import Source, SourceKind
from .table import POOL_ROWS, given_as_test, in_fixed_shuffle

__all__ = [
    "POOL_ROWS",
    "Experiment",
    "LastIds",
    "Setup",
    "Source",
    "SourceKind",
    "TaskClass",
    "fit_stamp",
    "given_as_test",
    "in_fixed_shuffle",
]
