"""The task `choose`: each person picks one of the item's own options."""

from uneven.data.annotations import Annotations
from uneven.data.classes import option_classes
from uneven.support.errors import UnevenError
from uneven.tasks.classify import Classify


class Choose(Classify):
    """The classes are the options' numbers, so it is trained and scored as `classify` is."""

    name = "choose"
    lacks = ("frozen head", "planning", "export", "class words", "no votes", "several questions", "new class", "scale")
    takes_options = True
    item_form = '{shape} with options, as {{"text", "options"}}'
    head = "options"

    def check_items(self, *, have_options: bool) -> None:
        if not have_options:
            raise UnevenError(
                "The model chooses among options, but the items have none. Name their columns with --option."
            )

    def classes_for(self, trained_on: tuple[str, ...], data: Annotations) -> tuple[str, ...]:
        """A model can score more options than it was trained on."""
        return option_classes(max(len(trained_on), data.most_options))

    def head_size(self, data: Annotations) -> int:
        return 1

    def compares_texts(self, data: Annotations) -> bool:
        return True

    def default_prompt(self, data: Annotations) -> str | None:
        """An option and its context are read as a pair."""
        return "{text}? {mask}, {pair}"
