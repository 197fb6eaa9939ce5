"""The task `choose`: each person picks one of the item's own options."""

from uneven.data.annotations import Annotations
from uneven.tasks.classify import Classify


class Choose(Classify):
    """The classes are the options' numbers, so it is trained and scored as `classify` is."""

    name = "choose"
    can_be_ordinal = False
    head = "options"
    can_freeze = False

    def default_prompt(self, data: Annotations) -> str | None:
        """An option and its context are read as a pair."""
        return "{text}? {mask}, {pair}"
