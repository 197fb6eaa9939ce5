"""Learn how people split on images, from embeddings.

    python examples/cifar10h.py FOLDER [IMAGES_TO_TRAIN_ON]

The folder has CIFAR-10H (Peterson et al. 2019): `counts.csv.gz` with each image's path, `gold` label and votes per
class, `images.tar.xz`, and three classifiers' log-probabilities in `model_logprobs.npz` (Kerrigan et al. 2021).
The last 1,000 images are the test set.
"""

import sys
import tarfile
from pathlib import Path

import numpy as np
import polars as pl
import torch
import transformers
from PIL import Image

import uneven

SIDE = 112  # pixels; the images have only 32
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


@torch.no_grad()
def image_embeddings(archive, paths):
    with tarfile.open(archive) as files:
        images = {file.name: Image.open(files.extractfile(file)).convert("RGB") for file in files if file.isfile()}
    encoder = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    vectors = []
    for start in range(0, len(paths), 32):
        pixels = np.array([images[path].resize((SIDE, SIDE), Image.BICUBIC) for path in paths[start : start + 32]])
        batch = torch.from_numpy((pixels / 255 - MEAN) / STD).float().permute(0, 3, 1, 2)
        vectors.append(encoder(pixel_values=batch).pooler_output.numpy())
    return np.concatenate(vectors)


def report(name, vectors, counts):
    data = uneven.Annotations.from_counts(vectors, counts.to_numpy(), classes=counts.columns)
    model = uneven.Classifier().fit(data[:-1000])
    results = uneven.evaluate(model, data[-1000:]).results
    print(f"{name}: KL {results['model'].kl:.3f}, against the prior's {results['prior'].kl:.3f}", flush=True)


if __name__ == "__main__":
    folder, to_train_on = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 9000
    table = pl.read_csv(folder / "counts.csv.gz")
    counts = table.drop("image", "gold")
    report("three classifiers", np.hstack(list(np.load(folder / "model_logprobs.npz").values())), counts)

    rows = [*range(to_train_on), *range(len(table) - 1000, len(table))]
    report("dinov2-small", image_embeddings(folder / "images.tar.xz", table["image"][rows].to_list()), counts[rows])
