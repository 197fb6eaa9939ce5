"""The names of the tasks, and what a vote is in each.

They stand apart from the tasks, which need numpy, so that `--help` answers at once.
"""

from dataclasses import dataclass
from typing import Literal, get_args

TaskName = Literal["classify", "choose", "tag", "tick"]
TASK_NAMES: tuple[TaskName, ...] = get_args(TaskName)


@dataclass(frozen=True)
class VoteRules:
    """
    Attributes:
        is_set: A vote is a set of labels, and not one class.
        is_joined: An item's votes are joined into one set, in which each label counts as a vote.
        may_be_empty: An answer without a label is a vote, and differs from no answer.
        names_options: A label is one of the item's own options.
    """

    is_set: bool = False
    is_joined: bool = False
    may_be_empty: bool = False
    names_options: bool = False


VOTE_RULES: dict[TaskName, VoteRules] = {
    "classify": VoteRules(),
    "choose": VoteRules(names_options=True),
    "tag": VoteRules(is_set=True, is_joined=True),
    "tick": VoteRules(is_set=True, may_be_empty=True),
}
