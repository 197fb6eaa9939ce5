"""What columns are usually called. Every name is a `header_key`."""

import re


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


TEXT = _words(
    "text sentence comment tweet review document content body message utterance post question input prompt "
    "word headline comment_text tweet_text review_text full_text texts"
)
PAIRS = (
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("sentence_1", "sentence_2"),
    ("sentence_a", "sentence_b"),
    ("text", "text_pair"),
    ("text", "hypothesis"),
    ("text1", "text2"),
    ("text_1", "text_2"),
    ("text_a", "text_b"),
    ("question1", "question2"),
    ("claim", "evidence"),
    ("query", "passage"),
    ("query", "document"),
    ("question", "passage"),
    ("context", "question"),
    ("context", "statement"),
    ("post", "reply"),
)
# Pairs only if the second column holds prose: it might hold the label.
DOUBTFUL_PAIRS = (("context", "response"), ("prompt", "response"), ("question", "answer"))

ALL_TEXT = frozenset((*TEXT, *sum(PAIRS, ())))

SEVERAL_VOTES = _words(
    "votes labels ratings annotations annotator_labels responses answers judgments judgements scores "
    "label_distribution label_counter label_counts label_count counts vote_counts soft_label soft_labels "
    "probabilities probs distribution label_dist"
)
ONE_VOTE = _words("label vote")
PERHAPS_VOTES = _words(
    "rating annotation response answer judgment judgement choice class category sentiment stance emotion "
    "target tags types y"
)
CORPUS_LABEL = _words("gold_label gold majority_label majority")
MAJORITY = _words("majority_label majority")
GOLD = _words("gold gold_label ground_truth true_label")

# Earlier names win: beside `item_id`, `id` tends to number the rows.
ID = _words(
    "item_id item text_id example_id instance_id unit_id task_id pairid pair_id annot_id orig_id id uid guid "
    "sentence_id tweet_id comment_id doc_id document_id post_id review_id question_id"
)
ANNOTATOR = _words(
    "annotator annotator_id annotators annotator_ids worker worker_id workerid workers worker_ids amt_worker_ids "
    "rater rater_id raters coder coder_id judge judge_id labeler labeller labeler_id labeller_id annotator_name"
)
PERHAPS_ANNOTATOR = _words("user user_id username reviewer participant participant_id person")
MENTION = _words("mention mention_span")
OPTIONS = _words("options choices endings")

COMMON_CLASSES = frozenset(
    _words(
        "positive negative neutral mixed pos neg neu yes no maybe unsure true false entailment contradiction "
        "e n c spam ham agree disagree"
    )
)

_NUMBERED = r"(?:_?\d+|_[a-z]+)"
_ROLE = r"(?:rater|annotator|worker|coder|judge|labell?er|reviewer|user|ann)"
PERSON = re.compile(rf"{_ROLE}{_NUMBERED}|[arw]_?\d+")
SLOT = re.compile(r"(?:label|vote|rating|annotation|answer|response|judge?ment)(?:_?\d+|_[a-z])?")
OPTION = re.compile(r"(?:option|ending|hyp)(?:_?\d+|_?[a-e])")
COUNT = re.compile(r"(?i)(?:n|num|counts?|votes|p|prob)[ _.:-](.+)|(.+)[ _.:-](?:counts?|votes|prob)")
# For finding a header. Bare codes such as `w12` are left out: rows of data are full of them.
PATTERNED = re.compile(rf"{_ROLE}{_NUMBERED}|{SLOT.pattern}|(?:input|output|answer|assignment)_\w+")
SAYS_COUNTS = re.compile(r"count|dist|prob|soft")
SAYS_PROBABILITIES = re.compile(r"prob|soft")

KNOWN = frozenset((*ALL_TEXT, *SEVERAL_VOTES, *ONE_VOTE, *PERHAPS_VOTES, *CORPUS_LABEL, *ID, *ANNOTATOR, *MENTION))


def counted_class(column: str) -> str:
    """The class that a column such as `n_positive` counts."""
    match = COUNT.fullmatch(column)
    return (match[1] or match[2]) if match else column
