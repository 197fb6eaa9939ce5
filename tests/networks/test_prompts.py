import pytest
import transformers

from uneven import Annotations, Classifier, Settings, UnevenError
from uneven.data.types import Item
from uneven.networks import prompts, templates, tokenising
from uneven.networks.transformer import EncoderConfig, TransformerEncoder


@pytest.fixture(scope="module")
def filler(make_checkpoint):
    return make_checkpoint()


def read(filler, prompt, item, max_length=16):
    tokeniser = TransformerEncoder(
        filler, EncoderConfig(readout="mask", max_length=max_length, prompt=prompt)
    ).tokeniser
    (tokens,) = tokeniser([item])
    words = tokeniser.tokenizer.convert_ids_to_tokens(tokens.ids)
    assert len(words) <= max_length
    assert words[tokens.read_at] == "<mask>"
    return " ".join(words)


def test_cutting_keeps_the_mention_and_the_prompt(filler):
    text = "the film " * 500 + "singer" + " a day" * 500
    words = read(filler, "{text} {mention} is a {mask}.", Item(text, mention=(4500, 4506)))
    assert "film singer a" in words
    assert words.endswith("singer is a <mask> . </s>")


def test_cutting_keeps_some_of_both_texts_of_a_pair(filler):
    words = read(filler, "{text} {mask} {pair}", Item("good " * 300, "bad " * 900))
    assert words.index("good") < words.index("<mask>") < words.index("bad")


@pytest.mark.parametrize(
    ("pair", "joined"), [("The end.", "the end."), ("A cat", "a cat"), ("I go", "I go"), ("NATO", "NATO")]
)
def test_a_pair_is_joined_as_one_sentence(pair, joined):
    fields = {"text": "It ends.", "pair": pair, "mask": "_"}
    assert tokenising._filled("{text}? {mask}, {pair}", fields) == f"It ends? _, {joined}"
    assert tokenising._filled("{text} {mask}. {pair}", fields) == f"It ends. _. {pair}"


@pytest.mark.parametrize(
    ("text", "read_as"),
    [("The end. ", " the end"), ("A cat", " a cat"), ("I go?", " I go?"), ("NATO <mask>", " NATO mask")],
)
def test_a_template_tidies_both_texts_of_a_pair(filler, text, read_as):
    tokenizer = transformers.AutoTokenizer.from_pretrained(filler)
    assert templates.with_prompt(tokenizer, "{text}? {mask}, {pair}.", 16).normalizer.normalize_str(text) == read_as


def test_a_template_cuts_the_texts_and_never_the_prompt(filler):
    template = templates.with_prompt(transformers.AutoTokenizer.from_pretrained(filler), "{text} is {mask} {pair}.", 9)
    assert " ".join(template.encode("good " * 30, "bad " * 90).tokens) == "<s> good good is <mask> bad bad . </s>"


def test_words_for_classes():
    assert prompts.words_for(("contradiction", "entailment", "neutral"), None) == ["No", "Yes", "Maybe"]
    assert prompts.words_for(("0", "very_good"), "0=bad") == ["bad", "very good"]
    with pytest.raises(UnevenError, match="not '2=fine'"):
        prompts.words_for(("0", "1"), "2=fine")


@pytest.mark.parametrize(
    ("method", "stated", "used"),
    [
        ("auto", None, "{text} It is {mask}."),
        ("auto", "none", None),
        ("plain", None, None),
        ("plain", "{mask} {text}", "{mask} {text}"),
    ],
)
def test_auto_prompts_and_the_papers_methods_only_on_request(filler, reviews, method, stated, used):
    model = Classifier(encoder=filler, method=method, settings=Settings(steps=1, prompt=stated)).fit(reviews[:10])
    assert model._model.scorer.encoder.config.prompt == used


def test_a_tag_that_was_never_recorded_can_be_predicted_from_its_name(filler):
    data = Annotations.from_votes(["good", "bad"], ["person", "place"], classes=["person", "place", "city"], task="tag")
    model = Classifier(encoder=filler, settings=Settings(steps=1, labels_per_item=2)).fit(data)._model
    vector_of_city = model.scorer.encoder.last_layer.weight[model.scorer.encoder.tokeniser.tokenizer.vocab["city"]]
    assert model.scorer.logits_of_vectors(100 * vector_of_city[None]).argmax() == 2


def test_a_prompt_needs_an_encoder_that_fills_masks(encoder, reviews):
    with pytest.raises(UnevenError, match="fills masks"):
        Classifier(encoder=encoder, settings=Settings(prompt="{text} {mask}")).fit(reviews)


def test_an_option_starts_with_the_odds_of_one_word_against_another_at_the_mask(filler, monkeypatch):
    monkeypatch.setattr(prompts, "FOR_AND_AGAINST", ("good", "bad"))
    item = {"text": "the film", "options": ["was fine", "is a day"]}
    untrained = Settings(steps=1, learning_rate=1e-12, holdout=0)
    model = Classifier(encoder=filler, settings=untrained).fit([item], [1])
    fill = transformers.pipeline("fill-mask", filler, device="cpu", targets=["good", "bad"])
    odds = []
    for option in item["options"]:
        chances = {each["token_str"]: each["score"] for each in fill(f"the film? <mask>, {option}")}
        odds.append(chances["good"] / chances["bad"])
    assert model.predict_proba([item])[0] == pytest.approx([each / sum(odds) for each in odds], abs=1e-5)
    assert odds[0] != pytest.approx(odds[1], rel=1e-4)
