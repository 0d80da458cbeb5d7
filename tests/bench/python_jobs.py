"""python_jobs.py NAME: a few seconds of one library's usual work."""
import sys

import numpy as np

points = np.random.default_rng(0).random((100000, 30))
labels = points[:, 0] + points[:, 1] * points[:, 2] > 0.8


def sklearn():
    from sklearn.cluster import KMeans
    from sklearn.ensemble import HistGradientBoostingClassifier
    np.array([[i * j % 1000 for j in range(20)] for i in range(300000)])
    KMeans(n_clusters=32, n_init=1, max_iter=100, tol=0, init="random").fit(points)
    HistGradientBoostingClassifier(max_iter=100, early_stopping=False).fit(points, labels)


def lightgbm():
    from lightgbm import Dataset, train
    train({"objective": "binary", "verbose": -1}, Dataset(points, labels), 100)


def pytorch():
    import torch
    from torch import nn
    model = nn.Sequential(nn.Conv2d(3, 32, 3), nn.ReLU(), nn.BatchNorm2d(32), nn.MaxPool2d(2),
                          nn.Flatten(), nn.Linear(32 * 15 * 15, 256), nn.GELU(), nn.Linear(256, 10))
    optimizer = torch.optim.Adam(model.parameters())
    images, classes = torch.randn(64, 3, 32, 32), torch.randint(0, 10, (64,))
    for _ in range(30):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), classes).backward()
        optimizer.step()


globals()[sys.argv[1]]()
