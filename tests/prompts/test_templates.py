"""Templates, and the prompts that are written from them within the token budget."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewshot_core.core.errors import InputError
from fewshot_core.core.rows import Row
from fewshot_core.prompts.demonstrations import Demonstrations
from fewshot_core.prompts.template import Template, parse_templates
from fewshot_core.prompts.writer import PromptWriter, budget_notes
from fewshot_core.runtime import load_backbone

from ..support.engine import LABELS, LONG_TEXT, TEMPLATE, TEXTS, build, examples

quick = settings(derandomize=True, deadline=None, max_examples=50, database=None)


@pytest.fixture(scope="module")
def tokenizer(tiny_model):
    return load_backbone(tiny_model).tokenizer


def write(tokenizer, template, row, demos=(), in_windows=True):
    words = {"positive": ("great", "good"), "negative": ("terrible",)}
    shown = examples(demos, ["positive", "negative"][: len(demos)])
    written = PromptWriter(tokenizer, Template.parse(template), words, in_windows).write(Row.of(row), shown)
    for window in written.prompt.windows:
        assert [place for place, token in enumerate(window.tokens) if token == tokenizer.mask] == [
            window.mask
        ]
        assert len(window.tokens) <= 512
    return written, tokenizer.decode(written.prompt.tokens)


def bodies(tokenizer, written):
    """Each window as text, without its demonstrations and its ends."""
    return [tokenizer.decode(w.tokens[w.context or 1 : -1]) for w in written.prompt.windows]


@pytest.mark.parametrize(
    ("template", "prompt"),
    [
        ("{text} It was {mask}.", "<s>One. It was<mask>.</s>"),
        ("{text} It was [MASK].", "<s>One. It was<mask>.</s>"),
        ("<mask>: { text }", "<s><mask>: One.</s>"),
        ("{text}{sep}{mask}, {text_b}", "<s>One.</s></s><mask>, Two.</s>"),
        ('{text} "{word}" is {mask} {{really}}', '<s>One. "bank" is<mask> {really}</s>'),
    ],
)
def test_placeholders_are_filled(tokenizer, template, prompt):
    assert write(tokenizer, template, {"text": " One.\n", "text_b": "Two.", "word": "bank"})[1] == prompt


@pytest.mark.parametrize(
    ("templates", "cause"),
    [
        ("{text} It was good.", "has no {mask}"),
        ("", "has no {mask}"),
        ("{text} {mask} and [MASK]", "has 2 masks"),
        ("It was {mask}.", "has no {text}"),
        ("{text It was {mask}.", "stray brace"),
        ("{text} {} {mask}", "stray brace"),
        ("{text} {mask}" + "!" * 1000, "over 1,000 characters"),
        ([], "no template"),
        ([None], "no template"),
        (5, "no template"),
        ([f"{{text}} {n} {{mask}}" for n in range(13)], "13 templates"),
    ],
)
def test_a_bad_template_names_the_cause(templates, cause):
    with pytest.raises(InputError, match=cause) as caught:
        parse_templates(templates)
    assert caught.value.field == "templates"


@pytest.mark.parametrize("field", ["title", "text.__class__", "text!r"])
def test_a_field_is_only_ever_a_column_name(tiny_model, field):
    with pytest.raises(InputError, match=f"uses {{{field}}}, which the texts lack.*use {{text}}"):
        build("pv-zero", tiny_model, templates=f"{{{field}}} {{mask}}").fit(TEXTS, LABELS)


def test_a_pair_whose_second_text_is_unread_is_pointed_out(tiny_model):
    method = build("pv-zero", tiny_model).fit([{"text": text, "text_b": "b"} for text in TEXTS], LABELS)
    assert any("no template has {text_b}" in note for note in method.notes_)


def test_demonstrations_come_first_with_their_first_label_word(tokenizer):
    written, prompt = write(tokenizer, TEMPLATE, "Fine.", ["Lovely.", "Awful."])
    context = "<s>Lovely. It was great.</s>Awful. It was terrible.</s>"
    assert prompt == context + "Fine. It was<mask>.</s>"
    assert tokenizer.decode(written.prompt.tokens[: written.prompt.context]) == context
    assert budget_notes([written], "your text") == ()


@quick
@given(st.lists(st.sampled_from(["<mask>", "</s>", "<s>", "<pad>", "{text}", "{mask}", "[MASK]", "<", "é"])))
def test_special_tokens_and_placeholders_in_a_text_stay_text(tokenizer, pieces):
    text = "a " + "".join(pieces[:12]) + "."
    written, prompt = write(tokenizer, TEMPLATE, text, [text])
    assert prompt == f"<s>{text} It was great.</s>{text} It was<mask>.</s>"
    # <s>, <pad>, </s>, <unk> and <mask> are tokens 0 to 4.
    assert [token for token in written.prompt.tokens if token < 5] == [0, 2, 4, 2]


@pytest.mark.parametrize(
    ("template", "start", "end"),
    [
        (TEMPLATE, "<s>Opening words.", " It was<mask>.</s>"),
        ("Just {mask}! {text} The end.", "<s>Just<mask>! Opening words.", " The end.</s>"),
    ],
)
def test_in_an_older_fit_a_long_text_loses_its_end_and_never_the_template(tokenizer, template, start, end):
    written, prompt = write(tokenizer, template, LONG_TEXT, ["Lovely.", "Awful."], in_windows=False)
    assert prompt.startswith(start)
    assert prompt.endswith(end)
    assert len(written.prompt.tokens) >= 510
    cut, dropped = budget_notes([written], "your text")
    assert "your text was cut to its first" in cut
    assert "without them" in dropped


def test_every_window_has_the_template_and_the_demonstrations_and_ends_with_a_sentence(tokenizer):
    text = " ".join(TEXTS * 12)
    written, _ = write(tokenizer, TEMPLATE, text, ["Lovely.", "Awful."])
    passages = [body.removesuffix(" It was<mask>.") for body in bodies(tokenizer, written)]
    assert len(passages) > 4
    assert " ".join(passages) == text
    assert all(passage[-1] in ".!" for passage in passages)
    shown = {tokenizer.decode(w.tokens[: w.context]) for w in written.prompt.windows}
    assert shown == {"<s>Lovely. It was great.</s>Awful. It was terrible.</s>"}
    assert budget_notes([written], "your text") == ()


def test_the_short_text_of_a_pair_stands_whole_in_every_window(tokenizer):
    written, _ = write(tokenizer, "{text} {mask}, {text_b}", {"text": LONG_TEXT, "text_b": TEXTS[2]})
    assert all(body.endswith(f"<mask>, {TEXTS[2]}") for body in bodies(tokenizer, written))
    assert "Closing words." in bodies(tokenizer, written)[-1]


def test_two_long_texts_are_read_in_step(tokenizer):
    def read(repeats):
        row = {"text": LONG_TEXT * repeats, "text_b": f"{LONG_TEXT * repeats} Finis."}
        return bodies(tokenizer, write(tokenizer, "{text} {mask}, {text_b}", row)[0])

    assert "Closing words.<mask>" in read(1)[-1]
    assert read(1)[-1].endswith("Finis.")
    assert len(read(2)) <= 2 * len(read(1))


def test_demonstrations_are_shortened_before_the_text(tokenizer):
    text = " ".join(TEXTS)
    written, prompt = write(tokenizer, TEMPLATE, text, [LONG_TEXT, "Awful."])
    assert prompt.startswith("<s>Opening words.")
    assert prompt.endswith(f" It was great.</s>Awful. It was terrible.</s>{text} It was<mask>.</s>")
    (note,) = budget_notes([written], "your text")
    assert note.startswith("Demonstrations were shortened")


@quick
@given(st.sampled_from([" the", "é", "🙂", " x\n"]), st.integers(1, 700), st.integers(1, 700))
def test_every_prompt_fits_with_its_demonstrations_and_no_text_is_cut(tokenizer, piece, size, shown):
    text = (piece * size).strip()
    written, _ = write(tokenizer, TEMPLATE, text, [piece * shown] * 2)
    read = "".join(body.removesuffix(" It was<mask>.") for body in bodies(tokenizer, written))
    assert "".join(read.split()) == "".join(text.split())
    assert (written.text_limit, written.demos_dropped) == (None, False)


def test_a_template_that_fills_the_model_is_refused(tokenizer):
    with pytest.raises(InputError, match="leaves no room for the text"):
        write(tokenizer, "{text} {mask}" + "🙂" * 200, "Fine.")


@pytest.mark.parametrize("name", ["icl", "icl-cc", "knn-c"])
def test_many_classes_go_without_demonstrations_and_say_so(tiny_model, name):
    texts, labels = [f"{TEXTS[2]} {n}" for n in range(77)], [f"intent_{n}_asked" for n in range(77)]
    method = build(name, tiny_model, templates=None, label_words=None).fit(texts, labels)
    assert any("each of 77 classes does not fit" in note for note in method.notes_)
    assert method.plan_.caption == "no demonstrations"
    assert method.predict_proba(["Hello?"]).shape == (1, 77)


@quick
@given(st.lists(st.integers(1, 16), min_size=2, max_size=4), st.integers(0, 99))
def test_demonstration_sets_have_one_example_per_class_and_cover_them_all(sizes, seed):
    given = [(f"{label}.{n}", str(label)) for label, size in enumerate(sizes) for n in range(size)]
    pool = examples(*zip(*given, strict=True))
    demonstrations = Demonstrations(pool, 16, seed)
    assert len(demonstrations.sets) == max(sizes)
    assert {demo for demos in demonstrations.sets for demo in demos} == set(pool)
    assert demonstrations.sets == Demonstrations(pool[::-1], 16, seed).sets
    for number, demos in enumerate(demonstrations.sets):
        assert sorted(int(demo.label) for demo in demos) == list(range(len(sizes)))
        shown = demonstrations.for_row(number, demos[0].row)
        assert demos[0] not in shown
        assert len(shown) == len(sizes) - (sizes[int(demos[0].label)] == 1)


def test_the_seed_chooses_the_demonstrations():
    assert Demonstrations(examples(), 2, seed=0).sets != Demonstrations(examples(), 2, seed=1).sets
