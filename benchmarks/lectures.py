"""Training loops as lectures write them, each with its own batching and its own optimizer.

Each function takes the engine, and returns a function that takes one step and returns the loss.
"""

import itertools

from benchmarks.harness import fastest


def labels(torch, classes, *shape):
    """New labels at every step. With fixed ones the loss would fall to 0, and time subnormals."""
    return itertools.cycle(list(torch.randint(classes, (64, *shape))))


def descend(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


def character_mlp(torch, letters=27, context=3, width=10, hidden=200, batch=32):
    """No modules and no optimizer: an embedding, batch norm and SGD are all written by hand."""
    X, Y = torch.randint(letters, (20_000, context)), torch.randint(letters, (20_000,))
    C, W1 = torch.randn(letters, width), torch.randn(context * width, hidden) * 0.2
    W2, b2 = torch.randn(hidden, letters) * 0.01, torch.zeros(letters)
    gain, bias = torch.ones(1, hidden), torch.zeros(1, hidden)
    parameters = [p.requires_grad_() for p in (C, W1, W2, b2, gain, bias)]
    running_mean, running_std = torch.zeros(1, hidden), torch.ones(1, hidden)

    def step():
        nonlocal running_mean, running_std
        ix = torch.randint(0, X.shape[0], (batch,))
        embedded = C[X[ix]]
        before = embedded.view(embedded.shape[0], -1) @ W1
        mean, std = before.mean(0, keepdim=True), before.std(0, keepdim=True)
        h = torch.tanh(gain * (before - mean) / std + bias)
        with torch.no_grad():
            running_mean = 0.999 * running_mean + 0.001 * mean
            running_std = 0.999 * running_std + 0.001 * std
        loss = torch.nn.functional.cross_entropy(h @ W2 + b2, Y[ix])
        for p in parameters:
            p.grad = None
        loss.backward()
        for p in parameters:
            p.data += -0.1 * p.grad
        return loss.item()

    return step


def gpt(torch, letters=65, length=64, width=128, heads=4, batch=8, dropout=0.1):
    """With a module for each head, dropout, AdamW, clipping, and batches cut from one long text."""
    nn, F = torch.nn, torch.nn.functional

    class Head(nn.Module):
        def __init__(self, size):
            super().__init__()
            self.key, self.query, self.value = (nn.Linear(width, size, False) for _ in range(3))
            self.register_buffer("tril", torch.tril(torch.ones(length, length)))
            self.dropout = nn.Dropout(dropout)

        def forward(self, x):
            T, k, q = x.shape[1], self.key(x), self.query(x)
            scores = q @ k.transpose(-2, -1) * k.shape[-1] ** -0.5
            scores = scores.masked_fill(self.tril[:T, :T] == 0, float("-inf"))
            return self.dropout(F.softmax(scores, dim=-1)) @ self.value(x)

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.heads = nn.ModuleList(Head(width // heads) for _ in range(heads))
            self.project = nn.Sequential(nn.Linear(width, width), nn.Dropout(dropout))
            widen, narrow = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
            self.mlp = nn.Sequential(widen, nn.ReLU(), narrow, nn.Dropout(dropout))
            self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)

        def forward(self, x):
            normed = self.norm1(x)
            x = x + self.project(torch.cat([head(normed) for head in self.heads], dim=-1))
            return x + self.mlp(self.norm2(x))

    tokens, positions = nn.Embedding(letters, width), nn.Embedding(length, width)
    body = nn.Sequential(Block(), Block(), nn.LayerNorm(width), nn.Linear(width, letters))
    model = nn.ModuleList([tokens, positions, body])
    optimizer = torch.optim.AdamW(model.parameters(), 3e-4, **fastest(torch))
    text = torch.randint(letters, (100_000,))

    def step():
        starts = torch.randint(len(text) - length, (batch,))
        x = torch.stack([text[i : i + length] for i in starts])
        y = torch.stack([text[i + 1 : i + length + 1] for i in starts])
        logits = body(tokens(x) + positions(torch.arange(length)))
        loss = F.cross_entropy(logits.view(-1, letters), y.view(-1))
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return loss.item()

    return step


def lenet(torch, batch=64):
    nn = torch.nn
    model = nn.Sequential(
        *(nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.AvgPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        *(nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)),
    )
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9, **fastest(torch))
    images, targets = torch.randn(batch, 1, 28, 28), labels(torch, 10, batch)
    criterion = nn.CrossEntropyLoss()
    return lambda: descend(optimizer, criterion(model(images), next(targets)))


def logistic_regression(torch, points=1000, features=20):
    x, y = torch.randn(points, features), torch.randint(2, (points, 1)).float()
    model, criterion = torch.nn.Linear(features, 1), torch.nn.BCELoss()
    optimizer = torch.optim.SGD(model.parameters(), 0.1, **fastest(torch))
    return lambda: descend(optimizer, criterion(torch.sigmoid(model(x)), y))


def gan(torch, noise=64, width=256, pixels=784, batch=64):
    nn = torch.nn
    generator = nn.Sequential(
        nn.Linear(noise, width), nn.LeakyReLU(0.2), nn.Linear(width, pixels), nn.Tanh()
    )
    critic = nn.Sequential(nn.Linear(pixels, width), nn.LeakyReLU(0.2), nn.Linear(width, 1))
    for_generator, for_critic = (
        torch.optim.Adam(net.parameters(), 2e-4, (0.5, 0.999), **fastest(torch))
        for net in (generator, critic)
    )
    images = itertools.cycle(list(torch.rand(16, batch, pixels) * 2 - 1))
    criterion = nn.BCEWithLogitsLoss()

    def step():
        real, fake = torch.ones(batch, 1), torch.zeros(batch, 1)
        made = generator(torch.randn(batch, noise))
        loss = criterion(critic(next(images)), real) + criterion(critic(made.detach()), fake)
        descend(for_critic, loss)
        return descend(for_generator, criterion(critic(made), real))

    return step


def autoencoder(torch, batch=128):
    nn = torch.nn
    model = nn.Sequential(
        *(nn.Flatten(), nn.Linear(784, 128), nn.ReLU(), nn.Linear(128, 32)),
        *(nn.Linear(32, 128), nn.ReLU(), nn.Linear(128, 784), nn.Sigmoid()),
    )
    optimizer = torch.optim.Adam(model.parameters(), **fastest(torch))
    images, criterion = itertools.cycle(list(torch.rand(16, batch, 1, 28, 28))), nn.MSELoss()

    def step():
        x = next(images)
        return descend(optimizer, criterion(model(x), x.view(batch, -1)))

    return step


def gcn(torch, nodes=500, features=128, width=16, classes=7):
    """Two graph convolutions with a dense adjacency matrix, trained on some of the nodes."""
    nn, F = torch.nn, torch.nn.functional
    edges = torch.rand(nodes, nodes) < 0.01
    adjacency = (edges | edges.T).float() + torch.eye(nodes)
    scale = adjacency.sum(1) ** -0.5
    adjacency = scale[:, None] * adjacency * scale
    first, second = model = nn.ModuleList([nn.Linear(features, width), nn.Linear(width, classes)])
    optimizer = torch.optim.Adam(model.parameters(), 0.01, weight_decay=5e-4, **fastest(torch))
    x, is_training = torch.randn(nodes, features), torch.rand(nodes) < 0.3
    targets = labels(torch, classes, nodes)

    def step():
        h = F.dropout(F.relu(adjacency @ first(x)), 0.5)
        out = F.log_softmax(adjacency @ second(h), dim=1)
        return descend(optimizer, F.nll_loss(out[is_training], next(targets)[is_training]))

    return step


def loader_epoch(torch, rows=512, features=20, classes=3):
    nn, data = torch.nn, torch.utils.data
    dataset = data.TensorDataset(torch.randn(rows, features), torch.randint(classes, (rows,)))
    loader = data.DataLoader(dataset, batch_size=32, shuffle=True)
    model = nn.Sequential(nn.Linear(features, 64), nn.ReLU(), nn.Linear(64, classes))
    optimizer = torch.optim.Adam(model.parameters(), 1e-4, **fastest(torch))
    criterion = nn.CrossEntropyLoss()

    def epoch():
        total, correct = 0.0, 0
        for x, y in loader:
            logits = model(x)
            total += descend(optimizer, criterion(logits, y))
            correct += (logits.argmax(1) == y).sum().item()
        return total / len(loader)

    return epoch


def language_model(torch, words=100, width=128, batch=32, length=40):
    nn = torch.nn
    embed, lstm, head = model = nn.ModuleList(
        [nn.Embedding(words, 64), nn.LSTM(64, width, 2, batch_first=True), nn.Linear(width, words)]
    )
    optimizer = torch.optim.Adam(model.parameters(), **fastest(torch))
    texts = labels(torch, words, batch, length + 1)

    def step():
        text = next(texts)
        logits = head(lstm(embed(text[:, :-1]))[0])
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), text[:, 1:].flatten())
        return descend(optimizer, loss)

    return step


def reinforce(torch, moves=30):
    """One episode, with a forward pass and a sample for each move."""
    nn = torch.nn
    policy = nn.Sequential(nn.Linear(4, 128), nn.Dropout(0.6), nn.ReLU(), nn.Linear(128, 2))
    optimizer = torch.optim.Adam(policy.parameters(), **fastest(torch))
    states = torch.randn(moves, 4).numpy()

    def episode():
        terms = []
        for state, reward in zip(states, torch.randn(moves)):
            probabilities = policy(torch.from_numpy(state).unsqueeze(0)).softmax(1)
            choice = torch.distributions.Categorical(probabilities)
            terms.append(-choice.log_prob(choice.sample()) * reward)
        return descend(optimizer, torch.cat(terms).sum())

    return episode


def maml(torch, tasks=4, points=10, width=40):
    """Each task takes one inner step, and the outer loss is differentiated through it."""
    F = torch.nn.functional
    shapes = (width, 1), (width,), (width, width), (width,), (1, width), (1,)
    start = [(0.1 * torch.randn(shape)).requires_grad_() for shape in shapes]
    optimizer = torch.optim.Adam(start, **fastest(torch))

    def loss_on_new_points(weights):
        x = torch.rand(points, 1)
        hidden = F.linear(F.linear(x, *weights[:2]).relu(), *weights[2:4]).relu()
        return F.mse_loss(F.linear(hidden, *weights[4:]), x.sin())

    def step():
        loss = 0
        for _ in range(tasks):
            grads = torch.autograd.grad(loss_on_new_points(start), start, create_graph=True)
            loss = loss + loss_on_new_points([w - 0.01 * g for w, g in zip(start, grads)])
        return descend(optimizer, loss)

    return step
