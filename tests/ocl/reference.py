"""OCL in plain float64 NumPy, with dense labels and direct solves."""

import numpy as np


def dense(words, num_words):
    labels = np.zeros((len(words), num_words + 1))
    labels[np.arange(len(words))[:, None], words] = 1
    return labels[:, :-1]


def algorithm_1(start, batches, batch_size, alpha=1.0, beta=1e-4, ridge=0.0):
    """W and U after the batches, from a starting model."""
    w, u = np.asarray(start.projection, float), np.asarray(start.embeddings, float)
    identity = np.eye(w.shape[1])
    b, d = (beta / alpha + ridge / batch_size) * np.eye(len(w)), beta * identity
    a, c = b @ w, u @ d
    for features, words in batches:
        x, y = np.asarray(features, float), dense(words, len(u))
        v = np.linalg.solve(u.T @ u + (alpha + beta) * identity, (alpha * x @ w + y @ u).T).T
        a, b = a + x.T @ v / batch_size, b + x.T @ x / batch_size
        c, d = c + y.T @ v / batch_size, d + v.T @ v / batch_size
        w, u = np.linalg.solve(b, a), np.linalg.solve(d, c.T).T
    return w, u


def objective(model, features, words, alpha=1.0, beta=1e-4):
    """The mean of equation 6 at its best code, term by term."""
    w, u = np.asarray(model.projection, float), np.asarray(model.embeddings, float)
    y, xw = dense(words, len(u)), features @ w
    v = np.linalg.solve(u.T @ u + (alpha + beta) * np.eye(u.shape[1]), (alpha * xw + y @ u).T).T
    total = ((y - v @ u.T) ** 2).sum() + alpha * ((xw - v) ** 2).sum() + beta * (v**2).sum()
    return total / len(y)


def split(features, words, size):
    return [(features[i : i + size], words[i : i + size]) for i in range(0, len(words), size)]


def distance(ours, theirs):
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
