"""The handwritten digits that come with scikit-learn, and a plain training loop for them."""

import itertools
import weakref

import numpy as np
from sklearn.datasets import load_digits

TRAIN_SIZE, BATCH_SIZE = 1200, 50


class Digits:
    """1797 images of 8x8 pixels as tensors of the given engine: 1200 to train on, 597 to test."""

    def __init__(self, torch, below=10):
        """`below=8` leaves out the eights and nines."""
        self.torch = torch
        pixels, labels = load_digits(return_X_y=True)
        order = np.random.RandomState(0).permutation(len(labels))

        def tensors(rows):
            rows = rows[labels[rows] < below]
            return torch.tensor(pixels[rows] / 16, dtype=torch.float32), torch.tensor(labels[rows])

        train_images, train_labels = tensors(order[:TRAIN_SIZE])
        self.batches = list(zip(train_images.split(BATCH_SIZE), train_labels.split(BATCH_SIZE)))
        self.test_images, self.test_labels = tensors(order[TRAIN_SIZE:])
        self._streams = weakref.WeakKeyDictionary()

    def train(self, model, optimizer, steps):
        """Take `steps` steps, going on through the batches from where `optimizer` last stopped."""
        batches = self._streams.setdefault(optimizer, itertools.cycle(self.batches))
        for images, labels in itertools.islice(batches, steps):
            optimizer.zero_grad()
            self.torch.nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()

    def accuracy(self, model):
        """The percentage of the test images that `model` gets right."""
        with self.torch.no_grad():
            right = model(self.test_images).argmax(dim=1) == self.test_labels
        return 100 * right.sum().item() / len(right)
