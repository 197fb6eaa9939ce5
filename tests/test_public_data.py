"""Figures known from the data sets' own authors. These run when UNEVEN_DATA is set."""

import pytest

import uneven

FILES = {"snli": "chaosNLI_snli.jsonl", "mnli": "chaosNLI_mnli_m.jsonl", "alphanli": "chaosNLI_alphanli.jsonl"}


def present(path):
    if not path.exists():
        pytest.skip(f"{path.name} is not in UNEVEN_DATA")
    return path


@pytest.fixture(scope="module")
def chaosnli(public):
    return {name: uneven.read(present(public / "chaosnli" / file)) for name, file in FILES.items()}


def figures(scores):
    return scores.jsd, scores.kl, scores.accuracy_old, scores.accuracy


@pytest.mark.parametrize(
    ("corpus", "file", "model", "expected"),
    [
        ("snli", "snli_three_models", "bert-base-uncased_0", (0.2620, 0.6633, 0.6962, 0.7213)),
        ("snli", "snli_three_models", "roberta-base_0", (0.2454, 0.6173, 0.7246, 0.7391)),
        ("snli", "snli_three_models", "roberta-base_1", (0.2329, 0.5033, 0.7081, 0.7371)),
        ("snli", "snli_random_baseline", "random_baseline", (0.4541, 1.2947, 0.3283, 0.3289)),
        ("mnli", "mnli_random_baseline", "random_baseline", (0.4010, 1.0460, 0.3802, 0.3827)),
        ("alphanli", "abdnli_random_baseline", "random_baseline", (0.3711, 0.9964, 0.4693, 0.4713)),
    ],
)
def test_scores_equal_those_of_chaosnlis_scorer(public, chaosnli, corpus, file, model, expected):
    evaluation = uneven.evaluate(present(public / f"chaosnli/predictions/{file}.json"), chaosnli[corpus])
    assert figures(evaluation.results[model]) == pytest.approx(expected, abs=5.1e-5)


@pytest.mark.parametrize(
    ("corpus", "chance", "alpha", "changed", "bins"),
    [
        ("snli", (0.3830, 0.5457, 0.4472, 0.5370), 0.4473, 0.2497, [295, 311, 300, 300, 308]),
        ("mnli", (0.3023, 0.3559, 0.4509, 0.4634), 0.2828, 0.3177, [318, 320, 318, 323, 320]),
        ("alphanli", (0.3205, 0.4060, 0.5098, 0.5052), 0.6478, 0.1064, [282, 273, 340, 325, 312]),
    ],
)
def test_chance_and_agreement_equal_the_published(chaosnli, corpus, chance, alpha, changed, bins):
    evaluation = uneven.evaluate({}, chaosnli[corpus])
    assert figures(evaluation.results["chance"]) == pytest.approx(chance, abs=3e-4)
    assert evaluation.changed_majorities == pytest.approx(changed, abs=5e-5)
    assert uneven.inspect(chaosnli[corpus]).krippendorff_alpha == pytest.approx(alpha, abs=5e-5)
    assert [part.items for part in evaluation.results["prior"].by_agreement] == pytest.approx(bins, abs=1)


@pytest.mark.parametrize(
    ("file", "items", "votes", "annotators"),
    [
        ("layouts/gwsd-wide.tsv", 2300, 18_400, 8),
        ("layouts/rte-long-with-gold.csv", 800, 8000, 164),
        ("layouts/prodigy-binary.jsonl", 117, 3047, 42),
        ("layouts/toloka-assignments.tsv", 188, 600, 38),
        ("layouts/crowdflower-full-report.csv", 10, 150, 67),
        ("layouts/label-studio.json", 4, 3, 1),  # the fourth annotation was cancelled, and has no label
        ("layouts/lewidi-csc-dev.json", 704, 3186, 850),
        ("dynasent/round01-yelp-dev.jsonl", 3600, 18_000, 1280),
        ("vader/tweets.csv", 4200, 159_750, None),
        ("snli/snli_1.0_dev.jsonl.gz", 10_000, 49_986, None),
        ("mnli/multinli_1.0_dev_matched.jsonl.gz", 10_000, 50_000, None),
    ],
)
def test_real_files_need_no_options(public, file, items, votes, annotators):
    found = uneven.inspect(uneven.read(present(public / file)))
    assert (found.items, found.votes, found.annotators) == (items, votes, annotators)


def test_gold_answers_in_real_files(public):
    rte, toloka = (
        uneven.inspect(uneven.read(present(public / "layouts" / name))).annotator_records
        for name in ("rte-long-with-gold.csv", "toloka-assignments.tsv")
    )
    assert sum(person.gold_accuracy * person.gold_items for person in rte) / 8000 == pytest.approx(0.729, abs=5e-4)
    assert sum(person.gold_items for person in toloka) == 120
