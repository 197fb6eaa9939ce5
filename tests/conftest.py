import json
import multiprocessing
import os
import random
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import uneven
from uneven.cli import main
from uneven.io.writers.splits import write_annotations

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")

GOOD, BAD, FILLER = ["good", "great", "fine"], ["bad", "awful", "poor"], ["the", "film", "was", "a", "day", "is"]
WORDS = [*GOOD, *BAD, *FILLER, "person", "place", "city", "singer", "this", "about", "."]
SIZES = {
    "hidden_size": 32,
    "num_attention_heads": 2,
    "intermediate_size": 48,
}
BART_SIZES = {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 48}.items()
}


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """No test reads or fills the user's cache of vectors."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UNEVEN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def make_checkpoint(tmp_path_factory):
    """Builds a tiny transformers model of an architecture, with a head of a kind, and gives its folder."""
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    torch.set_num_threads(1)
    transformers.utils.logging.disable_progress_bar()
    specials = {
        "cls_token": "<s>",
        "pad_token": "<pad>",
        "sep_token": "</s>",
        "unk_token": "<unk>",
        "mask_token": "<mask>",
    }
    vocabulary = {word: number for number, word in enumerate([*specials.values(), *WORDS])}
    core = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    core.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> $B:1 </s>:1", [("<s>", 0), ("</s>", 2)]
    )

    def make(architecture="bert", head="ForMaskedLM", classes=None, layers=2):
        folder = tmp_path_factory.mktemp(architecture)
        options = {"d_model": 32, **BART_SIZES} if architecture == "bart" else SIZES | {"num_hidden_layers": layers}
        options |= {"pooler_hidden_size": 32} if architecture == "deberta-v2" else {}
        options |= {"cls_token_id": 0, "sep_token_id": 2} if architecture == "modernbert" else {}
        options |= {"id2label": dict(enumerate(classes))} if classes else {}
        config = transformers.AutoConfig.for_model(
            architecture,
            vocab_size=len(vocabulary),
            max_position_embeddings=66,
            pad_token_id=1,
            bos_token_id=0,
            eos_token_id=2,
            **options,
        )
        with torch.random.fork_rng():
            torch.manual_seed(0)
            network = getattr(transformers, f"AutoModel{head}").from_config(config)
            if classes:  # a fresh head is so near zero that its classes could not be told apart
                for parameter in network.parameters():
                    parameter.data += torch.randn_like(parameter) * 0.2
            # Pretraining is what would have told the words apart.
            network.get_input_embeddings().weight.data *= 10
        network.save_pretrained(folder)
        inputs = ["input_ids", "attention_mask", *["token_type_ids"] * (architecture == "bert")]
        transformers.PreTrainedTokenizerFast(
            tokenizer_object=core, model_input_names=inputs, **specials
        ).save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def encoder(make_checkpoint):
    return make_checkpoint(head="")


@pytest.fixture(scope="session")
def nli_checkpoint(make_checkpoint):
    return make_checkpoint("roberta", "ForSequenceClassification", ["CONTRADICTION", "ENTAILMENT", "NEUTRAL"])


@pytest.fixture(scope="session")
def reviews():
    """40 single, 40 multi and 20 unlabelled items. One word decides: nine people in ten follow it."""
    rng, texts, votes = random.Random(0), [], []
    while len(texts) < 100:
        is_good = len(texts) % 2
        text = " ".join([*rng.choices(FILLER, k=rng.randint(2, 5)), rng.choice(GOOD if is_good else BAD)])
        likely, other = ("pos", "neg") if is_good else ("neg", "pos")
        if text not in texts:
            votes.append([[likely], [likely] * 9 + [other], []][len(texts) // 40])
            texts.append(text)
    return uneven.Annotations.from_votes(texts, votes)


@pytest.fixture(scope="session")
def votes(reviews, tmp_path_factory):
    """The reviews as a file."""
    write_annotations(reviews, path := tmp_path_factory.mktemp("votes") / "reviews.jsonl")
    return path


@pytest.fixture(scope="session")
def quick():
    return uneven.Settings(
        steps=40, finetune_steps=20, learning_rate=3e-3, batch_size=8, ramp_steps=10, train_word_embeddings=True
    )


@pytest.fixture(scope="session")
def trained(reviews, encoder, quick):
    return uneven.Classifier(encoder=encoder, settings=quick).fit(reviews)


@pytest.fixture(scope="session")
def saved(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "model"
    trained.save(folder)
    return folder


@pytest.fixture
def model_copy(saved, tmp_path):
    return Path(shutil.copytree(saved, tmp_path / "copy"))


@pytest.fixture
def write(tmp_path):
    """Writes text, bytes, JSON Lines (a list, to `.jsonl`) or JSON, and gives the path."""

    def write(name, content):
        if not isinstance(content, str | bytes):
            content = "".join(json.dumps(line) + "\n" for line in (content if name.endswith("l") else [content]))
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def cli(capsys):
    def run(*arguments, code=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert stop.value.code == code, err
        return SimpleNamespace(out=out, err=err, json=json.loads(out) if "--json" in arguments and not code else None)

    return run


@pytest.fixture(scope="session")
def start():
    """Starts a command as a fork of a process that has done the slow imports."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["uneven.cli", "uneven.training.starts", "uneven.report.plots", "transformers.models.bert.modeling_bert"]
    )

    def start(*arguments):
        process = context.Process(target=main, args=(list(map(str, arguments)),))
        process.start()
        return process

    return start


@pytest.fixture(scope="session")
def tally():
    """Each item's text with its votes per class: what every layout of the same votes must agree on."""

    def tally(data):
        rows = zip(data.to_items(), data.counts.toarray(), strict=True)
        return {str(item): {name: n for name, n in zip(data.classes, row, strict=True) if n} for item, row in rows}

    return tally


@pytest.fixture(scope="session")
def voters():
    """The name of each vote's annotator."""
    return lambda data: data.annotators["name"].gather(data.votes["annotator"]).to_list()


@pytest.fixture(scope="session")
def public():
    if "UNEVEN_DATA" not in os.environ:
        pytest.skip("UNEVEN_DATA does not name the folder of public data")
    return Path(os.environ["UNEVEN_DATA"])
