"""Goes back to the experiment of a numbered version, without losing a text that came later."""

from collections import Counter
from dataclasses import replace

from ..core.rows import Line, Origin
from ..evaluation.experiment import Experiment, LastIds
from ..evaluation.experiment.table import text_digest
from .class_names import renamed_row
from .sources import with_columns_of


def restored(now: Experiment, then: Experiment) -> Experiment:
    """Return `now` with the examples, classes, prompt, settings and error rate of `then`.

    Newer examples become unlabelled texts, since they would change the fit. Newer tests stay where they can.
    """
    present_sources = {source.id for source in now.sources}
    for source in then.sources:
        if source.id in present_sources:
            now = with_columns_of(now, source)
    earlier_names = {each.id: each.name for each in then.class_list}
    renames = {each.name: earlier_names[each.id] for each in now.class_list if each.id in earlier_names}
    by_id = {}
    for line in now.table:
        by_id[line.example.id] = _as_kept(line.holding(renamed_row(line.example, renames)), then)
    by_id |= {line.example.id: line for line in then.table}

    sources = {source.id: source for source in (*then.sources, *now.sources)}
    present = {example.id for example in now.all_tests}
    returned = Counter(text_digest(example.row) for example in then.all_tests if example.id not in present)
    setup = replace(
        then.setup,
        own_templates=tuple(dict.fromkeys((*now.setup.own_templates, *then.setup.own_templates))),
        namespace=now.setup.namespace,
        deleted_tests=tuple((Counter(now.setup.deleted_tests) - returned).elements()),
        non_answers=now.setup.non_answers,
        groupings=now.setup.groupings,
        weight=now.setup.weight,
    )
    last_ids = LastIds(
        row=max(now.last_ids.row, then.last_ids.row),
        task_class=max(now.last_ids.task_class, then.last_ids.task_class),
        source=max(now.last_ids.source, then.last_ids.source),
    )
    return Experiment(
        table=tuple(by_id[row_id] for row_id in sorted(by_id)),
        class_list=then.class_list,
        sources=tuple(sources.values()),
        setup=setup,
        last_ids=last_ids,
    )


def _as_kept(line: Line, then: Experiment) -> Line:
    example = line.example
    if example.labels is None:
        return line
    is_allowed = then.is_multi_label or len(example.labels) <= 1
    is_test = line.split == "test" and is_allowed and set(example.labels) <= set(then.classes)
    is_off_topic = not (example.labels or then.is_multi_label)
    if is_test or is_off_topic:
        unchecked = tuple(name for name in example.unchecked if name in then.class_names)
        return line.holding(replace(example, unchecked=unchecked))
    if line.split == "test" and example.origin is Origin.RANDOM:  # it stays drawn, like a skipped row
        return line.holding(example.labelled(None))
    return line.holding(example.labelled(None, Origin.EXAMPLE), "train")
