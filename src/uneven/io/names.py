"""What columns are usually called. Every name is a `header_key`."""

import re


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Names that give a column its role. docs/inputs.md lists them.

TEXT = _words("text sentence tweet comment_text tweet_text review_text full_text")
PERHAPS_TEXT = _words(
    "comment review document content body message utterance post question input prompt word headline texts"
)
PAIRS = tuple(
    tuple(pair.split("+"))
    for pair in _words(
        "premise+hypothesis sentence1+sentence2 sentence_1+sentence_2 sentence_a+sentence_b text+text_pair "
        "text+hypothesis text1+text2 text_1+text_2 text_a+text_b question1+question2 claim+evidence query+passage "
        "query+document question+passage context+question context+statement post+reply"
    )
)
ALL_TEXT = frozenset((*TEXT, *PERHAPS_TEXT, *(name for pair in PAIRS for name in pair)))
MENTION = _words("mention mention_span")
OPTIONS = _words("options choices endings")
OPTION = re.compile(r"(?:option|ending|hyp)(?:_?\d+|_?[a-e])")
# Earlier names win: beside `item_id`, `id` tends to number the rows.
ID = _words(
    "item_id item text_id example_id instance_id unit_id task_id pairid pair_id annot_id orig_id id uid guid "
    "sentence_id tweet_id comment_id doc_id document_id post_id review_id question_id"
)

SEVERAL_VOTES = _words(
    "votes labels ratings annotations annotator_labels responses answers judgments judgements scores "
    "label_distribution label_counter label_counts label_count counts vote_counts soft_label soft_labels "
    "probabilities probs distribution label_dist"
)
ONE_VOTE = _words("label vote")
PERHAPS_VOTES = _words("rating annotation response answer judgment judgement choice sentiment stance emotion")
ALL_VOTES = frozenset((*SEVERAL_VOTES, *ONE_VOTE, *PERHAPS_VOTES))
SLOT = re.compile(r"(?:label|vote|rating|annotation|answer|response|judge?ment)(?:_?\d+|_[a-z])?")
COUNT = re.compile(r"(?i)(?:n|num|counts?|votes|p|prob)[ _.:-](.+)|(.+)[ _.:-](?:counts?|votes|prob)")
NOT_A_CLASS = re.compile(r"total|all|sum|n|count|(vote|label|rating|annotation|rater|annotator|word|token|char)s?")
SAYS_COUNTS = re.compile(r"count|dist|prob|soft")
COMMON_CLASSES = _words(
    "positive negative neutral mixed pos neg neu yes no maybe unsure true false entailment contradiction "
    "e n c spam ham agree disagree"
)
MAJORITY = _words("majority_label majority")
GOLD = _words("gold gold_label ground_truth true_label")

ANNOTATOR = _words(
    "annotator annotator_id annotators annotator_ids worker worker_id workerid workers worker_ids amt_worker_ids "
    "rater rater_id raters coder coder_id judge judge_id labeler labeller labeler_id labeller_id annotator_name"
)
PERHAPS_ANNOTATOR = _words("user user_id username reviewer participant participant_id person")
_ROLE = r"(?:rater|annotator|worker|coder|judge|labell?er|reviewer|user|ann)"
PERSON = re.compile(rf"{_ROLE}(?:_?\d+|_[a-z])|[arw]_?\d+")
PERSON_SLOT = re.compile(rf"(?:{_ROLE}|m?turk(?:er)?|participant|person)(?:_?(?:id|name|email|\d+)|_[a-z])+")

# Names that only raise a doubt, or rank the suggestions.

LIKE_AN_ID = re.compile(r"(.*_)?(id|ids|idx|uid|guid|uuid)(_.*)?|.*(post|item|doc|tweet|sent|task|text)id")
LIKE_A_PERSON = re.compile(rf"{_ROLE}(?!otation)|turk|participant|person|respondent|subject_?id")
LIKE_VOTES = re.compile(r"label(?!l?er)|vote|rating|score|annotation|answer|response|judge?ment|choice|class|human")
QUESTION = _words(
    "question question_id question_name question_type criterion criteria dimension attribute aspect metric variable"
)
LIKE_A_QUESTION = re.compile(
    r"^(q|question)_?\d|toxic|sarcas|offens|hate|insult|spam|harm|polite|humou?r|sentiment|"
    r"emotion|topic|relevan|fluen|coheren|consisten|helpful|quality|correct|accura|grammat|clarity|valence|arousal"
)
ITEM_PART = (*QUESTION, *_words("target topic entity subject term query context system model claim text_b text2"))
REMARK = re.compile(r"(.*_)?(comment|note|remark|feedback|explanation|rationale|justification|reason(ing)?)s?(_.*)?")
BOOKKEEPING = re.compile(
    r"unnamed_\d+|index|split|lang(uage)?|(.*_)?(time|timestamp|date|at)|"
    r".*(confiden|certain|difficult|unclear|skip|flag|status|batch|seconds|duration).*|round"
)
DERIVED = re.compile(r"gold|majority|consensus|final|adjudic|aggregat|mean|median|av(era)?g|truth|hard_|total|merged")
MACHINE = re.compile(r"(^|_)(gpt|chatgpt|claude|gemini|llama|mistral|qwen|deepseek|llm|bert|model|pred)(?![a-hj-z])")

# For finding a header. Bare codes such as `w12` are left out: rows of data are full of them.
PATTERNED = re.compile(rf"{_ROLE}(?:_?\d+|_[a-z]+)|{SLOT.pattern}|(?:input|output|answer|assignment)_\w+")
KNOWN = frozenset((*ALL_TEXT, *ALL_VOTES, *MAJORITY, *GOLD, *ID, *ANNOTATOR, *MENTION, "category", "class", "target"))


def counted_class(column: str) -> str:
    """The class that a column such as `n_positive` counts."""
    match = COUNT.fullmatch(column)
    return (match[1] or match[2]) if match else column
