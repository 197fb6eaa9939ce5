"""The task `tick`: each person ticks any of a fixed list of boxes, and an empty box means no."""

from collections.abc import Mapping, Sequence

from uneven.data.annotations import Annotations
from uneven.data.predictions import Predictions
from uneven.data.types import Floats
from uneven.errors import UnevenError
from uneven.predictor.outputs import Output
from uneven.scoring.habits import Habits
from uneven.scoring.results import Evaluation
from uneven.tasks.base import Loss, Task

NO_MODELS = (
    "The votes tick several boxes each (task 'tick'). They can be inspected and split, but not yet trained on, "
    "scored or planned for. To join each item's boxes into one set of labels, use --task tag."
)


class Tick(Task):
    """It has no models yet, so whatever a model would ask of it is refused."""

    name = "tick"
    takes_sets = True
    has_distribution = False
    head = "classes"

    def default_prompt(self, data: Annotations) -> str | None:
        raise UnevenError(NO_MODELS)

    def new_output(self, *, is_pretrained: bool) -> Output:
        raise UnevenError(NO_MODELS)

    def loss(self, data: Annotations, output: Output, *, label_smoothing: float) -> Loss:
        raise UnevenError(NO_MODELS)

    def evaluate(
        self,
        data: Annotations,
        models: Mapping[str, Predictions],
        habits: Mapping[str, Habits],
        *,
        by: Sequence[str],
        seed: int,
    ) -> Evaluation:
        raise UnevenError(NO_MODELS)

    def item_scores(self, data: Annotations, predictions: Predictions) -> Floats:
        raise UnevenError(NO_MODELS)

    def score(self, data: Annotations, predictions: Predictions) -> float:
        raise UnevenError(NO_MODELS)
