import uneven
from uneven.studies import demo_data


def test_the_demos_files_are_uneven_and_share_no_stem(tmp_path):
    demo_data.write_files(tmp_path)
    train, test, words = (uneven.read(tmp_path / name) for name in (demo_data.TRAIN, demo_data.TEST, demo_data.WORDS))
    assert set(train.votes_per_item) == {0, 1, 10}
    assert test.classes == ("negative", "neutral", "positive")
    stems = [{word[:4] for word in part.items["text"]} for part in (train, test, words)]
    assert len(set.union(*stems)) == sum(map(len, stems))
    assert len(words) >= 5
