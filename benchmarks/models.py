"""Training steps of ordinary models, written as their users write them.

Each function takes the engine, and returns the model and a function that computes its loss.
"""

import itertools
import math

from benchmarks import lectures
from benchmarks.harness import fastest, on_both
from benchmarks.lectures import labels


def residual_cnn(torch, batch=32, size=16, width=16):
    nn, F = torch.nn, torch.nn.functional

    class Block(nn.Module):
        def __init__(self, inputs, outputs, stride):
            super().__init__()
            self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
            self.bn1 = nn.BatchNorm2d(outputs)
            self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
            self.bn2 = nn.BatchNorm2d(outputs)
            self.shortcut = nn.Identity()
            if stride != 1:
                self.shortcut = nn.Sequential(
                    nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)
                )

        def forward(self, x):
            out = F.relu(self.bn1(self.conv1(x)))
            out = self.bn2(self.conv2(out))
            out += self.shortcut(x)
            return F.relu(out)

    model = nn.Sequential(
        nn.Conv2d(3, width, 3, padding=1, bias=False),
        nn.BatchNorm2d(width),
        nn.ReLU(inplace=True),
        Block(width, width, 1),
        Block(width, 2 * width, 2),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(2 * width, 10),
    )
    images, targets = torch.randn(batch, 3, size, size), labels(torch, 10, batch)
    return model, lambda: F.cross_entropy(model(images), next(targets))


def pinn(torch, points=256, width=32):
    """A physics-informed network for Burgers' equation: its loss holds second derivatives."""
    nn = torch.nn
    hidden = [layer for _ in range(2) for layer in (nn.Linear(width, width), nn.Tanh())]
    model = nn.Sequential(nn.Linear(2, width), nn.Tanh(), *hidden, nn.Linear(width, 1))
    x, t = (torch.rand(points, 1, requires_grad=True) for _ in range(2))
    start = torch.cat([torch.rand(64, 1), torch.zeros(64, 1)], dim=1)

    def derivative(y, by):
        return torch.autograd.grad(y, by, torch.ones_like(y), create_graph=True)[0]

    def loss():
        u = model(torch.cat([x, t], dim=1))
        u_t, u_x = derivative(u, t), derivative(u, x)
        residual = u_t + u * u_x - 0.01 / math.pi * derivative(u_x, x)
        initial = model(start) + torch.sin(math.pi * start[:, :1])
        return (residual**2).mean() + (initial**2).mean()

    return model, loss


def lstm(torch, batch=32, steps=20, inputs=32, width=64):
    nn, F = torch.nn, torch.nn.functional

    class LSTM(nn.Module):
        def __init__(self):
            super().__init__()
            self.from_input = nn.Linear(inputs, 4 * width)
            self.from_hidden = nn.Linear(width, 4 * width)
            self.head = nn.Linear(width, 10)

        def forward(self, x):
            h, c = torch.zeros(batch, width), torch.zeros(batch, width)
            outputs = []
            for t in range(x.size(1)):
                i, f, g, o = (self.from_input(x[:, t]) + self.from_hidden(h)).chunk(4, dim=1)
                c = torch.sigmoid(f) * c + torch.sigmoid(i) * torch.tanh(g)
                h = torch.sigmoid(o) * torch.tanh(c)
                outputs.append(h)
            return self.head(torch.stack(outputs, dim=1))

    model, x, targets = LSTM(), torch.randn(batch, steps, inputs), labels(torch, 10, batch * steps)
    return model, lambda: F.cross_entropy(model(x).view(-1, 10), next(targets))


def transformer(torch, batch=16, length=32, width=64, heads=4, words=65):
    nn, F = torch.nn, torch.nn.functional

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
            self.qkv, self.project = nn.Linear(width, 3 * width), nn.Linear(width, width)
            self.mlp = nn.Sequential(
                nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
            )
            self.register_buffer("mask", torch.tril(torch.ones(length, length)))

        def forward(self, x):
            q, k, v = (
                part.view(batch, length, heads, -1).transpose(1, 2)
                for part in self.qkv(self.norm1(x)).split(width, dim=2)
            )
            scores = q @ k.transpose(-2, -1) / math.sqrt(k.size(-1))
            weights = F.softmax(scores.masked_fill(self.mask == 0, float("-inf")), dim=-1)
            x = x + self.project((weights @ v).transpose(1, 2).contiguous().view(x.shape))
            return x + self.mlp(self.norm2(x))

    model = nn.Sequential(
        nn.Embedding(words, width), Block(), Block(), nn.LayerNorm(width), nn.Linear(width, words)
    )
    tokens, targets = labels(torch, words, batch, length), labels(torch, words, batch * length)
    return model, lambda: F.cross_entropy(model(next(tokens)).view(-1, words), next(targets))


def text_classifier(torch, batch=64, length=20, words=2000, width=64):
    nn, F = torch.nn, torch.nn.functional
    embedding = nn.Embedding(words, width, padding_idx=0)
    head = nn.Sequential(nn.Linear(width, 128), nn.ReLU(), nn.Dropout(0.5), nn.Linear(128, 4))
    tokens, targets = labels(torch, words, batch, length), labels(torch, 4, batch)

    def loss():
        vectors = F.dropout(embedding(next(tokens)), 0.1)
        return F.cross_entropy(head(vectors.mean(dim=1)), next(targets))

    return nn.ModuleList([embedding, head]), loss


def vae(torch, batch=64, pixels=784, width=128, latent=16):
    nn, F = torch.nn, torch.nn.functional
    encoder = nn.Sequential(nn.Linear(pixels, width), nn.ReLU(), nn.Linear(width, 2 * latent))
    decoder = nn.Sequential(
        nn.Linear(latent, width), nn.ReLU(), nn.Linear(width, pixels), nn.Sigmoid()
    )
    images = itertools.cycle(list(torch.rand(16, batch, pixels)))

    def loss():
        x = next(images)
        mean, log_variance = encoder(x).chunk(2, dim=1)
        z = mean + torch.exp(0.5 * log_variance) * torch.randn_like(mean)
        divergence = -0.5 * torch.sum(1 + log_variance - mean.pow(2) - log_variance.exp())
        return F.binary_cross_entropy(decoder(z), x, reduction="sum") + divergence

    return nn.ModuleList([encoder, decoder]), loss


def training_step(engine, build):
    engine.manual_seed(0)
    model, loss = build(engine)
    optimizer = engine.optim.Adam(model.parameters(), **fastest(engine))

    def step():
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    return step


def case(name, size, *work):
    return on_both(name, *work, target=0.65, note=size)


def with_adam(name, size, build):
    return case(name, size, training_step, build)


CASES = [
    with_adam(
        "Residual CNN with BatchNorm", "16 and 32 channels, 32 images of 16x16", residual_cnn
    ),
    with_adam("PINN, a loss on second derivatives", "3 tanh layers of 32, 256 points", pinn),
    with_adam("Hand-written LSTM", "width 64, 20 steps, batch 32", lstm),
    with_adam("Transformer", "2 blocks of width 64, 16 sequences of 32", transformer),
    with_adam("Embeddings with dropout", "2000x64, 64 texts of 20 words", text_classifier),
    with_adam("Variational autoencoder", "784-128-16, batch 64", vae),
    case("Character MLP on bare tensors", "30-200-27, BatchNorm, batch 32", lectures.character_mlp),
    case("Small GPT with dropout", "2 blocks of width 128, 8 sequences of 64", lectures.gpt),
    case("LeNet with SGD", "64 images of 28x28", lectures.lenet),
    case("Logistic regression", "1000 points, 20 features", lectures.logistic_regression),
    case("GAN", "64-256-784 and 784-256-1, batch 64", lectures.gan),
    case("Autoencoder", "784-128-32 and back, batch 128", lectures.autoencoder),
    case("Graph convolutional network", "500 nodes, 128-16-7", lectures.gcn),
    case("An epoch from a DataLoader", "MLP 20-64-3, 16 batches of 32", lectures.loader_epoch),
    case("LSTM language model", "2 layers of 128, 32 texts of 40 words", lectures.language_model),
    case("REINFORCE", "MLP 4-128-2, an episode of 30 moves", lectures.reinforce),
    case("MAML", "MLP 1-40-40-1, 4 tasks of 10 points", lectures.maml),
]
MEAN_TARGET = 0.9  # for the geometric mean of their ratios
