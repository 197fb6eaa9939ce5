"""Records what a release stores and offers, so that the tests hold every later release to it.

    python tests/released/record.py surface       # after adding to the public surface
    python tests/released/record.py files         # once for each new format version

The models are built here from random numbers, and the votes are made up.
"""

import dataclasses
import inspect
import json
import os
import sys
import tempfile
import zipfile
from pathlib import Path

import torch
import transformers
import typer
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import uneven
from uneven.analysis import annotators, boxes, class_shares, doubtful_votes, groups, inspection, stand_in
from uneven.analysis.monitoring import results as monitoring
from uneven.analysis.systems import results as systems
from uneven.api import shipping
from uneven.asking import answers, job
from uneven.cli import app
from uneven.data import splits
from uneven.io.servers import label_studio
from uneven.planning import results as plans
from uneven.predictor.manifest import FORMAT_VERSION
from uneven.scoring import error_bound
from uneven.scoring import results as scores
from uneven.studies import outcomes

HERE = Path(__file__).parent.resolve()

# Members of these two that are not listed serve the package itself.
MEMBERS = {
    "Annotations": "from_votes from_counts from_probabilities ids texts classes task ordinal counts distributions "
    "votes_per_item labelled single multi column questions question to_frame",
    "Predictions": "ids classes probabilities labels intervals records decided reason seen to_frame",
    "Classifier": "fit predict predict_proba predictions score save question classes_ card_",
    "Settings": "preset",
}
RESULTS = (annotators, inspection, splits, plans, scores, outcomes, label_studio)
RESULTS += (systems, boxes, class_shares, doubtful_votes, groups, stand_in, shipping, error_bound, answers, job)
RESULTS += (monitoring,)

WORDS = ["good", "bad", "fine", "poor", "the", "film", "day", "was", "singer", "city", "person", "place", "."]
TEXTS = [f"the {thing} was {word}" for thing in ("film", "day", "city") for word in WORDS[:4]]
VOTES = [["pos", "pos", "neg"], ["neg"], ["pos"], ["neg", "neg", "mixed"]] * 3
PAIRS = [[f"{text}.", "The day."] for text in TEXTS]
NLI = [["entailment", "neutral"], ["contradiction"], ["neutral"]] * 4
MENTIONS = [{"text": f"the {thing} was {word}", "mention": thing} for word in WORDS[:6] for thing in WORDS[8:10]]
TAGS = [["person", "singer"], ["place"]] * 6
OPTIONS = [{"text": text, "options": WORDS[: 2 + number % 2]} for number, text in enumerate(TEXTS)]


def surface():
    """A line for each name, argument, flag and result field."""

    def with_arguments(name, value):
        yield name
        if callable(value) and name not in ("Annotations", "UnevenError"):
            arguments = inspect.signature(value).parameters.values()
            for place, argument in enumerate(each for each in arguments if each.name != "self"):
                is_positional = argument.kind != argument.KEYWORD_ONLY
                if name != "Predictions" or argument.default is argument.empty:
                    yield f"{name}({argument.name})" + f" at {place}" * is_positional

    for name in uneven.__all__:
        owner = getattr(uneven, name)
        yield from with_arguments(name, owner)
        for member in MEMBERS.get(name, "").split():
            is_field = member in getattr(owner, "__dataclass_fields__", ())
            yield from with_arguments(f"{name}.{member}", None if is_field else getattr(owner, member))
    for module in RESULTS:
        for name, kind in vars(module).items():
            if dataclasses.is_dataclass(kind) and kind.__module__ == module.__name__ and name[0] != "_":
                yield from (f"{name}.{field.name}" for field in dataclasses.fields(kind))
    for name, command in typer.main.get_command(app).commands.items():
        yield from (f"uneven {name} {flag}" for each in command.params for flag in each.opts if flag[0] == "-")


def checkpoint(architecture, head, **options):
    specials = {"cls": "<s>", "pad": "<pad>", "sep": "</s>", "unk": "<unk>", "mask": "<mask>"}
    core = Tokenizer(models.WordLevel({word: at for at, word in enumerate([*specials.values(), *WORDS])}, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    core.post_processor = processors.TemplateProcessing("<s> $A </s>", "<s> $A </s> $B </s>", [("<s>", 0), ("</s>", 2)])
    sizes = {"hidden_size": 8, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 8}
    sizes |= {"vocab_size": core.get_vocab_size(), "max_position_embeddings": 34, "initializer_range": 0.4}
    config = transformers.AutoConfig.for_model(architecture, pad_token_id=1, **sizes, **options)
    folder = f"checkpoints/{architecture}{head}"
    torch.manual_seed(0)
    getattr(transformers, f"AutoModel{head}").from_config(config).save_pretrained(folder)
    names = {f"{name}_token": token for name, token in specials.items()}
    transformers.PreTrainedTokenizerFast(tokenizer_object=core, **names).save_pretrained(folder)
    return folder


def stored_models():
    """Each way of reading an item, each head, each task and each correction: name, model, and items for it."""
    filler, embedder = checkpoint("roberta", "ForMaskedLM"), checkpoint("bert", "")
    labels = dict(enumerate(["CONTRADICTION", "ENTAILMENT", "NEUTRAL"]))
    nli = checkpoint("deberta-v2", "ForSequenceClassification", id2label=labels, pooler_hidden_size=8)
    Path("checkpoints/vectors.txt").write_text("".join(f"{word} {at % 3} {at % 2}\n" for at, word in enumerate(WORDS)))
    short = {"steps": 3, "finetune_steps": 1, "learning_rate": 0.01}
    bilstm = {"encoder": "bilstm", "settings": uneven.Settings(**short, vectors="checkpoints/vectors.txt")}
    recipes = {
        "prompt": (TEXTS, VOTES, {"encoder": filler, "settings": uneven.Settings(**short, holdout=0.5)}),
        "first-token": (TEXTS, VOTES, {"encoder": filler, "method": "plain"}),
        "pair-prompt": (PAIRS, NLI, {"encoder": filler}),
        "frozen-pairs": (PAIRS, NLI, {"encoder": embedder, "method": "frozen", "settings": None}),
        "kept-head": (PAIRS, NLI, {"encoder": nli, "settings": None}),
        "choose": (OPTIONS, [1, [1, 2]] * 6, {"encoder": filler}),
        "tag": (MENTIONS, TAGS, {"encoder": filler}),
        "bilstm-tag": (MENTIONS, TAGS, bilstm),
    }
    for name, (items, votes, options) in recipes.items():
        model = uneven.Classifier(**{"settings": uneven.Settings(**short)} | options).fit(items, votes)
        if name == "bilstm-tag":  # its size is fixed, so only weights with few values pack small enough
            for weights in model._model.scorer.parameters():
                if weights.numel() > 10_000:
                    weights.data = 0.2 * weights.sign() * (weights.abs() > weights.abs().quantile(0.9))
        yield name, model, items
    data = uneven.Annotations.from_votes(PAIRS, NLI)
    yield "calibrated", uneven.calibrate(nli, data, correction="smoothing"), PAIRS


def record_files():
    expected = {}
    for name, model, items in stored_models():
        model.save(f"models/{name}")
        records = model.predictions(items[:3]).records()
        expected[name] = {"items": items[:3], "records": list(records), "card": model.card_}
    Path("expected.json").write_text(json.dumps(expected, indent=1))

    rows = [f"007,=good,a{n},{label},g1,news" for n, label in enumerate(["high", "low", "high"])]
    rows += ["8,bad,a0,low,g2,blog", "9,fine,a1,middle,g3,news", "10,é poor,,,g4,blog"]
    Path("votes.csv").write_text("\n".join(["id,text,annotator,label,story,source", *rows]), encoding="utf-8")
    reading = ["votes.csv", "--group", "story", "--ordinal", "--classes", "low,middle,high"]
    app(["split", *reading, "--test", "1", "-o", "split"], standalone_mode=False)
    for name in ("work.csv", "work.json"):
        app(["plan", *reading, "--budget", "30", "-o", name], standalone_mode=False)

    with zipfile.ZipFile(archive_path(), "w", zipfile.ZIP_LZMA) as archive:
        for file in sorted(Path().rglob("*")):
            if file.is_file() and file.parts[0] != "checkpoints":
                archive.write(file)


def archive_path():
    return HERE / f"format-{FORMAT_VERSION}.zip"


if __name__ == "__main__":
    if sys.argv[1:] == ["surface"]:
        path = HERE / "surface.txt"
        path.write_text("".join(f"{line}\n" for line in sorted({*surface(), *path.read_text().splitlines()})))
    elif sys.argv[1:] == ["files"]:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            record_files()
    else:
        sys.exit(__doc__)
