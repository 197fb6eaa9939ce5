"""What columns are usually called. Every name is a `header_key`."""

import re


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# The parts of an item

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
ALL_TEXT = frozenset((*TEXT, *(name for pair in PAIRS for name in pair)))

# Several texts that are compared, and what they reply to.
REPLY = re.compile(r"(?:response|answer|output|completion|summary|translation|reply|candidate)(?:_?\d+|_?[a-e])")
PROMPT = frozenset((*ALL_TEXT, *_words("instruction source article conversation dialogue")))
# If such a column differs between the rows of one text, it may be a further part of the item.
ITEM_PART = _words(
    "aspect target topic entity subject term query context response reply summary output completion translation "
    "claim hypothesis statement sentence question text_b text_2 text2"
)

MENTION = _words("mention mention_span")
OPTIONS = _words("options choices endings")
OPTION = re.compile(r"(?:option|ending|hyp)(?:_?\d+|_?[a-e])")

# Earlier names win: beside `item_id`, `id` tends to number the rows.
ID = _words(
    "item_id item text_id example_id instance_id unit_id task_id pairid pair_id annot_id orig_id id uid guid "
    "sentence_id tweet_id comment_id doc_id document_id post_id review_id question_id"
)

# Votes

SEVERAL_VOTES = _words(
    "votes labels ratings annotations annotator_labels responses answers judgments judgements scores "
    "label_distribution label_counter label_counts label_count counts vote_counts soft_label soft_labels "
    "probabilities probs distribution label_dist"
)
ONE_VOTE = _words("label vote")
NAMED_AFTER_QUESTION = _words("sentiment stance emotion")
PERHAPS_VOTES = (
    *_words("rating annotation response answer judgment judgement choice class category"),
    *NAMED_AFTER_QUESTION,
    *_words("target tags types y"),
)
ALL_VOTES = frozenset((*SEVERAL_VOTES, *ONE_VOTE, *PERHAPS_VOTES, "score"))
CORPUS_LABEL = _words("gold_label gold majority_label majority")
MAJORITY = _words("majority_label majority")
GOLD = _words("gold gold_label ground_truth true_label")

# A place for someone's vote, unlike a column that is called after a person.
SLOT = re.compile(r"(?:label|vote|rating|annotation|answer|response|judge?ment)(?:_?\d+|_[a-z])?")
VOTE_WORD = re.compile(r"label(?!l?er)|vote|rating|score|annotation|answer|response|judge?ment|choice|class")

COUNT = re.compile(r"(?i)(?:n|num|counts?|votes|p|prob)[ _.:-](.+)|(.+)[ _.:-](?:counts?|votes|prob)")
SAYS_COUNTS = re.compile(r"count|dist|prob|soft")
SAYS_PROBABILITIES = re.compile(r"prob|soft")
NOT_COUNTED_CLASS = re.compile(
    r"total|all|sum|n|count|votes?|labels?|ratings?|annotations|responses|judge?ments|raters?|annotators?|workers?|"
    r"words?|tokens?|chars?|characters?|sentences?"
)
COMMON_CLASSES = frozenset(
    _words(
        "positive negative neutral mixed pos neg neu yes no maybe unsure true false entailment contradiction "
        "e n c spam ham agree disagree"
    )
)

# Columns that are not taken for votes on their cells' evidence alone.
NOT_VOTES = re.compile(
    r"column_\d+|unnamed_\d+|index|split|lang|language|.*(^|_)(id|ids|time|timestamp|date|at|comments?)"
)
ABOUT_A_VOTE = re.compile(r"confiden|certain|sure|difficult|unclear|skip|flag|status|batch|round|second|duration|note")
DERIVED_FROM_VOTES = re.compile(r"gold|majority|consensus|final|adjudicat|aggregat|mean|median|average|truth|hard_")
MACHINE = re.compile(r"(^|_)(gpt|chatgpt|claude|gemini|llama|mistral|qwen|deepseek|llm|bert|model|pred)(?![a-hj-z])")

# Questions

# A column whose cells say which question the row answers.
QUESTION = _words(
    "question question_id question_name question_type criterion criteria dimension attribute aspect metric variable"
)
OPENS_A_QUESTION = frozenset(_words("is are has does contains how what which q question"))
LIKE_A_QUESTION = re.compile(
    r"^(q|question)_?\d|(^|_)"
    r"(toxic|sarcas|iron[iy]|offens|hate|abus|insult|obscen|threat|profan|spam|harm|safe|unsafe|racis|sexis|"
    r"aggress|polite|rude|humou?r|funny|sentiment|emotion|stance|topic|tone($|_)|intent|relevan|fluen|coheren|"
    r"consisten|helpful|useful|quality|correct|accura|factual|grammat|clarity|clear|bias|subjectiv|formal|urgen|"
    r"valence|arousal|joy$|anger|fear|sad(ness)?$|surprise|disgust)"
)

# People

ANNOTATOR = _words(
    "annotator annotator_id annotators annotator_ids worker worker_id workerid workers worker_ids amt_worker_ids "
    "rater rater_id raters coder coder_id judge judge_id labeler labeller labeler_id labeller_id annotator_name"
)
PERHAPS_ANNOTATOR = _words("user user_id username reviewer participant participant_id person")

_ROLE = r"(?:rater|annotator|worker|coder|judge|labell?er|reviewer|user|ann)"
_NUMBERED = r"(?:_?\d+|_[a-z]+)"
PERSON = re.compile(rf"{_ROLE}{_NUMBERED}|[arw]_?\d+")
# A place for someone's name, such as `TurkId1` or `annotator_2_id`.
PERSON_SLOT = re.compile(rf"(?:{_ROLE}|m?turk(?:er)?|participant|person)(?:_?(?:id|name|email|\d+)|_[a-z])+")
PERSON_WORD = re.compile(rf"{_ROLE}(?!otation)|turk|participant|person")

# For finding a header. Bare codes such as `w12` are left out: rows of data are full of them.
PATTERNED = re.compile(rf"{_ROLE}{_NUMBERED}|{SLOT.pattern}|(?:input|output|answer|assignment)_\w+")
KNOWN = frozenset((*ALL_TEXT, *SEVERAL_VOTES, *ONE_VOTE, *PERHAPS_VOTES, *CORPUS_LABEL, *ID, *ANNOTATOR, *MENTION))


def counted_class(column: str) -> str:
    """The class that a column such as `n_positive` counts."""
    match = COUNT.fullmatch(column)
    return (match[1] or match[2]) if match else column
