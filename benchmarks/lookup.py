"""A stand-in for an encoder that has already read every item, so that hundreds of fits cost no encoding.

It is a transformers model whose words are the items' numbers, and whose word vectors are the items' vectors.
"""

import copy

import torch
import transformers
from tokenizers import Tokenizer, models

BATCH = 32


@torch.no_grad()
def write_lookup(name, items, folder):
    """In the model in `folder`, the text "7" has the vector that the encoder `name` gives `items[7]`."""
    is_classifier = "Classification" in transformers.AutoConfig.from_pretrained(name).architectures[0]
    kind = transformers.AutoModelForSequenceClassification if is_classifier else transformers.AutoModel
    original = kind.from_pretrained(name).eval()
    vectors = _vectors(original.base_model, transformers.AutoTokenizer.from_pretrained(name), items, is_classifier)

    config = copy.deepcopy(original.config)
    config.update({"num_hidden_layers": 1, "vocab_size": len(items) + 2})
    lookup = kind.from_config(config)
    # A layer whose matrices are zero only normalises. The last normalisation is the original's, which is undone first.
    for weights in lookup.base_model.parameters():
        if weights.ndim > 1:
            weights.zero_()
    norm = original.base_model.encoder.layer[-1].output.LayerNorm
    lookup.base_model.encoder.layer[0].output.LayerNorm = norm
    lookup.get_input_embeddings().weight[2:] = (vectors - norm.bias) / norm.weight
    if is_classifier:
        lookup.classifier = original.classifier
    lookup.save_pretrained(folder)

    words = ["<unk>", "<pad>", *map(str, range(len(items)))]
    core = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "<unk>"))
    transformers.PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>").save_pretrained(folder)


def _vectors(network, tokenizer, items, at_first_token):
    vectors = []
    for start in range(0, len(items), BATCH):
        inputs = tokenizer(items[start : start + BATCH], padding=True, truncation=True, return_tensors="pt")
        states, mask = network(**inputs).last_hidden_state, inputs["attention_mask"][..., None]
        vectors.append(states[:, 0] if at_first_token else (states * mask).sum(1) / mask.sum(1))
    return torch.cat(vectors)
