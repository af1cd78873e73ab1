"""Draws groups of similar unlabelled texts, each of which can be named as a class."""

from collections.abc import Sequence

from fewshot_core.labelling.grouping import Group

from ...framework import html


def draw_groups(similar: Sequence[Group], missed: Sequence[Group], has_classes: bool) -> html.Markup:
    """Draw the groups that no class fits, then the others in a fold, open until there are classes."""
    missing = html.heading("What your classes miss") + _cards(missed, 1, is_missed=True) if missed else ""
    others = _cards(similar, len(missed) + 1, is_missed=False)
    folded = html.fold("Groups of similar texts", others, is_open=not has_classes) if similar else ""
    return html.fill("<div>{}</div>{}", missing, folded)


def _cards(groups: Sequence[Group], first: int, is_missed: bool) -> html.Markup:
    cards = html.join(_card(number, group, is_missed) for number, group in enumerate(groups, first))
    return html.hint("Only the texts shown take the label.") + html.fill(
        '<div class="groups">{}</div>', cards
    )


def _card(number: int, group: Group, is_missed: bool) -> html.Markup:
    ids = [example.id for example in group.typical]
    name = " ".join(group.words[:2])
    make = html.button(f"Make the class “{name}”", "edit", "small", op="group", ids=ids, value=name)
    return html.fill(
        '<section data-id="{key}"><strong>{words}</strong> <small>{share:.0%} of the texts</small>'
        "<ul>{texts}</ul>{make}{naming}</section>",
        key="-".join(map(str, ids)),
        words=", ".join(group.words[:5]),
        share=group.share,
        texts=html.join(html.fill("<li>{}</li>", html.clip(e.row.display, 160)) for e in group.typical),
        make=make if name and is_missed else "",
        naming=html.entry(f"Name of group {number}", "a class, old or new", "Name it", op="group", ids=ids),
    )
