"""What users would pick instead of `uneven`.

Each takes items to train on and others to tune on, and returns a function from texts to logits.
They need `pip install setfit accelerate`.
"""

import copy
import math
import tempfile

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression
from speed import has_bf16
from torch.nn.functional import cross_entropy

BATCH, TUNING_ITEMS = 16, 100
TRAINER_ENCODER, FROZEN_ENCODER, SETFIT_ENCODER = (
    "FacebookAI/roberta-base",
    "intfloat/e5-base-v2",
    "intfloat/e5-small-v2",
)
E5_PREFIX = "query: "
LOOSENESS = np.geomspace(0.1, 10_000, 11)
QUIET = {"save_strategy": "no", "report_to": "none"}


def trainer(train, held_out):
    """On soft labels, for two epochs or 120 steps. Held-out items choose the epoch and a temperature."""
    import transformers

    transformers.set_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(TRAINER_ENCODER)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        TRAINER_ENCODER, num_labels=len(train.classes)
    )
    model.get_input_embeddings().requires_grad_(False)
    best = {"loss": np.inf}

    def logits_of(texts):
        batches = (
            tokenizer(texts[at : at + BATCH], padding=True, return_tensors="pt") for at in range(0, len(texts), BATCH)
        )
        with torch.no_grad(), torch.autocast("cpu", enabled=has_bf16()):
            return np.vstack([model.eval()(**batch).logits.double().numpy() for batch in batches])

    class KeepBest(transformers.TrainerCallback):
        def on_epoch_end(self, *arguments, **others):
            logits = logits_of(held_out.texts)
            temperature = temperature_for(logits, held_out)
            if (loss := _loss(logits / temperature, held_out)) < best["loss"]:
                best.update(loss=loss, temperature=temperature, weights=copy.deepcopy(model.state_dict()))

    arguments = transformers.TrainingArguments(
        tempfile.gettempdir(),
        num_train_epochs=int(np.clip(math.ceil(120 * BATCH / len(train)), 2, 15)),
        per_device_train_batch_size=BATCH,
        train_sampling_strategy="group_by_length",
        learning_rate=3e-5,
        warmup_steps=0.1,
        weight_decay=0.01,
        bf16=has_bf16(),
        use_cpu=True,
        optim="adamw_torch_fused",
        disable_tqdm=True,
        **QUIET,
    )
    shares = train.distributions().tolist()
    transformers.Trainer(
        model,
        arguments,
        train_dataset=[{**tokenizer(text), "label": own} for text, own in zip(train.texts, shares, strict=True)],
        processing_class=tokenizer,
        compute_loss_func=lambda outputs, labels, **_: cross_entropy(outputs.logits, labels),
        callbacks=[KeepBest()],
    ).train()
    model.load_state_dict(best["weights"])
    return lambda texts: logits_of(texts) / best["temperature"]


def embeddings(train, held_out):
    """A logistic regression on all votes."""
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(FROZEN_ENCODER)
    return _tuned_head(lambda texts: encoder.encode(texts, prompt=E5_PREFIX), train, held_out)


def setfit(train, held_out):
    """Twenty pairs for each item, up to 200 steps. Its head is that of `embeddings`."""
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(SETFIT_ENCODER)
    arguments = TrainingArguments(
        tempfile.gettempdir(),
        batch_size=BATCH,
        max_steps=min(200, 20 * len(train) // BATCH),
        body_learning_rate=5e-5,
        show_progress_bar=False,
        **QUIET,
    )
    majorities = train.distributions().argmax(axis=1).tolist()
    with torch.autocast("cpu", enabled=has_bf16(), cache_enabled=False):
        Trainer(model, arguments).train_embeddings([E5_PREFIX + text for text in train.texts], majorities)
    return _tuned_head(lambda texts: model.encode([E5_PREFIX + text for text in texts]), train, held_out)


RIVALS = {"Trainer": trainer, "SetFit": setfit, "embeddings": embeddings}


def temperature_for(logits, held_out):
    return minimize_scalar(lambda temperature: _loss(logits / temperature, held_out), bounds=(0.3, 10)).x


def _tuned_head(encode, train, held_out):
    vectors, held_vectors = encode(train.texts), encode(held_out.texts)
    heads = [_head(vectors, train, looseness) for looseness in LOOSENESS]
    best = min(heads, key=lambda head: _loss(head(held_vectors), held_out))
    return lambda texts: best(encode(texts))


def _head(vectors, data, looseness):
    """A class without votes gets a trace of one, so that the head has all classes."""
    weights = data.counts.toarray() / np.sqrt(data.votes_per_item)[:, None] + 1e-3
    item, label = np.indices(weights.shape).reshape(2, -1)
    return LogisticRegression(C=looseness, max_iter=1000).fit(vectors[item], label, weights.ravel()).decision_function


def _loss(logits, data):
    return -(data.distributions() * log_softmax(logits, axis=1)).sum()
