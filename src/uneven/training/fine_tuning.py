"""Training an encoder: the model to start from, and the run itself."""

from dataclasses import dataclass

import numpy as np

from uneven.data.annotations import Annotations
from uneven.networks import new_models
from uneven.networks.bilstm import LONGEST_TRAINING_MENTION, BiLstmEncoder
from uneven.networks.hardware import choose_device, seeded
from uneven.networks.network import Network
from uneven.predictor.model import Model
from uneven.support.console import log
from uneven.support.errors import UnevenError, counted
from uneven.training import notices
from uneven.training.checkpoint import Checkpoint
from uneven.training.loop import Loop
from uneven.training.methods import Method
from uneven.training.objective import JointObjective, Objective
from uneven.training.settings import Settings

_USUAL_WINDOW, _USUAL_MOST_TOKENS = 256, 8192


@dataclass(frozen=True)
class Tuning:
    """How to train an encoder. The items of `rehearsed` are trained on again, or they would be partly forgotten.

    Epochs that are only `suggested`, by an effort, give way to the fewest steps that a new head needs.
    """

    method: Method
    settings: Settings
    seed: int
    checkpoint: Checkpoint | None = None
    rehearsed: Annotations | None = None
    suggested: bool = False

    def train(self, model: Model[Network], data: Annotations, *, then_encodes: int = 0) -> None:
        """Changes the model's weights. `then_encodes` is the number of items to add to the time that is announced."""
        data = _without_long_mentions(model.scorer, data)
        if self.rehearsed is not None:
            data = self.rehearsed.followed_by(data)
        objective = JointObjective if data.asked.parts else Objective
        has_floor = self.suggested or self.settings.epochs is None
        loop = Loop(objective(model, data, self.settings), self.method, self.seed, self.checkpoint, has_floor=has_floor)
        to_train = loop.batches_left * self.settings.batch_size
        notices.announce_time([model.scorer], data, to_train=to_train, to_encode=then_encodes)
        loop.run()


def new_model(
    encoder: str, data: Annotations, method: Method, settings: Settings, seed: int, *, stock: bool = False
) -> Model[Network]:
    device = choose_device(settings.device)
    with seeded(seed, device):
        if encoder == new_models.BILSTM:
            model = new_models.bilstm_model(data, settings.vectors)
            model.scorer.to(device)
            return model
        if settings.vectors is not None:
            raise UnevenError("--vectors is for --encoder bilstm. Add that, or leave the vectors out.")
        options = new_models.ModelOptions(
            max_length=settings.max_length or _USUAL_WINDOW,
            most_tokens=settings.max_length or _USUAL_MOST_TOKENS,
            precision=settings.precision,
            prompt=settings.prompt,
            class_words=settings.class_words,
            prompts_by_default=method.prompts,
            frozen=not method.phases,
            device=device,
            stock=stock,
        )
        return new_models.transformer_model(encoder, data, options)


def _without_long_mentions(network: Network, data: Annotations) -> Annotations:
    if not isinstance(network.encoder, BiLstmEncoder):
        return data
    words = np.array([len(item.mention_text.split()) for item in data.to_items()])
    long = words > LONGEST_TRAINING_MENTION
    if not long.any() or not data.labelled[~long].any():
        return data
    log.info("Not training on %s of over %d words.", counted(long.sum(), "mention"), LONGEST_TRAINING_MENTION)
    return data[~long]
