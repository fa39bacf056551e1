"""Turn images and messages into features, with frozen public encoders. Building the book does not need this.

It fetches each encoder from Hugging Face by name, and needs an environment of its own, with `sentence-transformers`.
So it imports nothing of dpnotes:

    PYTHONPATH=book python -m dpbook.encoders images cifar100-dinov2.npz cifar-100-binary.tar.gz
    PYTHONPATH=book python -m dpbook.encoders messages banking77.npz train.csv test.csv
"""

import argparse
import csv
import tarfile
from pathlib import Path
from typing import Any

import numpy as np

IMAGE_ENCODER, TEXT_ENCODER = "facebook/dinov2-small", "sentence-transformers/all-MiniLM-L6-v2"
# Eleven of the encoder's patches a side. Its usual 224 pixels take two and a half times as long.
SIDE = 154
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
IMAGES_AT_ONCE = 64


def encode_images(images: np.ndarray) -> np.ndarray:
    """384 numbers for each image, from bytes of shape (images, height, width, 3)."""
    import torch
    from transformers import AutoModel

    encoder = AutoModel.from_pretrained(IMAGE_ENCODER, use_safetensors=True).eval()
    mean, deviation = (torch.tensor(colours)[:, None, None] for colours in (IMAGENET_MEAN, IMAGENET_DEVIATION))
    features = []
    for batch in torch.tensor(images).permute(0, 3, 1, 2).split(IMAGES_AT_ONCE):
        # Pillow's bicubic filter is another, and moves the features visibly.
        enlarged = torch.nn.functional.interpolate(batch / 255, SIDE, mode="bicubic").clamp(0, 1)
        with torch.inference_mode():
            features.append(encoder((enlarged - mean) / deviation).pooler_output.numpy())
    return np.concatenate(features)


def encode_text(texts: list[str]) -> np.ndarray:
    """384 numbers for each text."""
    from sentence_transformers import SentenceTransformer

    return np.asarray(SentenceTransformer(TEXT_ENCODER).encode(texts))


def read_cifar100(archive: Path) -> dict[str, np.ndarray]:
    """The `images` of the binary archive, for training and then for testing, and their `coarse` and `fine` labels."""
    with tarfile.open(archive) as tar:
        parts: list[Any] = [tar.extractfile(f"cifar-100-binary/{part}.bin") for part in ("train", "test")]
        records = np.frombuffer(b"".join(part.read() for part in parts), np.uint8).reshape(-1, 2 + 3 * 32 * 32)
    images = records[:, 2:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
    return {"images": images, "coarse": records[:, 0], "fine": records[:, 1]}


def cifar100_features(archive: Path) -> dict[str, np.ndarray]:
    arrays = read_cifar100(archive)
    return {"features": encode_images(arrays.pop("images")), **arrays}


def banking77_features(*tables: Path) -> dict[str, np.ndarray]:
    """Each message's `features` and `intent`, which is a position among the `name_features` of the intents' names."""
    rows: list[dict[str, str]] = []
    for table in tables:
        with table.open(encoding="utf-8", newline="") as stream:
            rows += csv.DictReader(stream)
    names, intent = np.unique([row["category"] for row in rows], return_inverse=True)
    return {
        "features": encode_text([row["text"] for row in rows]),
        "intent": intent,
        "name_features": encode_text([name.replace("_", " ") for name in names]),
    }


def main() -> None:
    makers: dict[str, Any] = {"images": cifar100_features, "messages": banking77_features}
    parser = argparse.ArgumentParser(prog="python -m dpbook.encoders", description="Make the book's public features.")
    parser.add_argument("kind", choices=makers)
    parser.add_argument("out", type=Path, help="the .npz file to write")
    parser.add_argument("sources", type=Path, nargs="+", help="CIFAR-100's binary archive, or Banking77's CSV files")
    given = parser.parse_args()
    if given.out.suffix != ".npz":
        parser.error(f"the file to write comes first, and must end in .npz: {given.out} does not")
    np.savez(given.out, **makers[given.kind](*given.sources))


if __name__ == "__main__":
    main()
