"""Times a 16-point sweep of each concept baseline beside its installable peer.

python -m benchmarks.concept_baselines [--methods=svm,mi_svm,kcca]

The peers are scikit-learn and cca-zoo. Both sides start from the features, compute a kernel once
where they can, and score held-out photos. Our first sweep includes compilation.
"""

import functools

import numpy as np
from absl import app, flags
from sklearn.metrics import average_precision_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from benchmarks.measure import timed
from weblearn_jax import mil, sweep
from weblearn_jax.baselines.privileged import kcca, mi_svm, svm_plus
from weblearn_jax.workflows import methods

METHODS = flags.DEFINE_list("methods", "svm,mi_svm,kcca", "What to time.")
BAGS = flags.DEFINE_integer("bags", 25, "Of 15 relevant photos, with as many irrelevant photos.")
FEATURES = flags.DEFINE_integer("features", 768, "Of each photo.")

BAG_SIZE, WORDS, COMPONENTS, BANDWIDTH = 15, 200, 20, 0.7
GAMMA = 1 / (2 * BANDWIDTH**2)
PRICES = np.geomspace(0.1, 100, 16)
KCCA_AXES = {"kappa": np.geomspace(0.3, 10, 4), "c": np.geomspace(0.1, 100, 4)}


def synthetic_photos(half):
    """Features and text of `2 * half` photos, their noisy labels, and as many clean test photos."""
    random = np.random.default_rng(0)
    labels = np.repeat([1.0, -1.0], half)
    shown = np.append((labels > 0) & (random.random(2 * half) < 0.7), labels > 0)
    topics = random.normal(size=(4 * half, 32)) + 0.4 * shown[:, None]
    features = topics @ random.normal(size=(32, FEATURES.value))
    features += random.normal(scale=6, size=features.shape)
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    text = 1.0 * (topics[: 2 * half] @ random.normal(size=(32, WORDS)) > 9)
    return features[: 2 * half], text, labels, features[2 * half :]


# Each peer yields the test photos' scores at each setting.
def svm_peer(features, text, labels, test):
    gram, to_test = (rbf_kernel(rows, features, gamma=GAMMA) for rows in (features, test))
    for c in PRICES:
        yield SVC(C=c, kernel="precomputed").fit(gram, labels).decision_function(to_test)


def mi_svm_peer(features, text, labels, test):
    """No package of mi-SVM installs, so this is the loop that a user would put around SVC."""
    gram, to_test = (rbf_kernel(rows, features, gamma=GAMMA) for rows in (features, test))
    for c in PRICES:
        imputed = labels.copy()
        for _ in range(mi_svm.MAX_ROUNDS):
            fitted = SVC(C=c, kernel="precomputed").fit(gram, imputed)
            values = fitted.decision_function(gram[labels > 0]).reshape(-1, BAG_SIZE)
            kept = np.where((values > 0) | (values == values.max(1)[:, None]), 1, -1).ravel()
            if (kept == imputed[labels > 0]).all():
                break
            imputed[labels > 0] = kept
        yield fitted.decision_function(to_test)


def kcca_peer(features, text, labels, test):
    from cca_zoo.nonparametric import KCCA

    for kappa in KCCA_AXES["kappa"]:
        shrinkage = kappa / (kappa + len(labels))
        peer = KCCA(COMPONENTS, shrinkage=shrinkage, kernel=["rbf", "linear"], gamma=[GAMMA, None])
        peer.fit([features, text])
        train, new = (peer.transform([rows, text])[0] for rows in (features, test))
        scale = np.sqrt(train.var(0).sum())
        for c in KCCA_AXES["c"]:
            yield (
                SVC(C=c, kernel="linear").fit(train / scale, labels).decision_function(new / scale)
            )


CASES = {
    "svm": (svm_peer, sweep.stack([svm_plus.setting(c) for c in PRICES])),
    "mi_svm": (mi_svm_peer, sweep.grid(mi_svm.Hyper(), c=PRICES)),
    "kcca": (kcca_peer, sweep.grid(kcca.Hyper(components=float(COMPONENTS)), **KCCA_AXES)),
}


def ours(name, features, text, labels, test):
    method, half = methods.find("concepts", name).load(), len(labels) // 2
    views = {} if method.text == "none" else {"text": text[:half], "negative_text": text[half:]}
    size = BAG_SIZE if method.bagged else 1
    problem = method.build(*np.split(features, 2), bag_size=size, bandwidth=BANDWIDTH, **views)
    models, infos = sweep.run(functools.partial(method.fit, problem), CASES[name][1])
    assert infos.converged.all()
    return mil.decision(models, test)


def contest(function, photos):
    """The seconds taken, and the best average precision."""
    seconds, all_scores = timed(lambda: list(function(*photos)))
    return seconds, max(average_precision_score(photos[2] > 0, scores) for scores in all_scores)


def main(_):
    photos = synthetic_photos(BAGS.value * BAG_SIZE)
    for name in METHODS.value:
        (cold, _), (warm, best) = (contest(functools.partial(ours, name), photos) for _ in range(2))
        _, (rival, theirs) = (contest(CASES[name][0], photos) for _ in range(2))  # Imports paid.
        print(
            f"{name}: {cold:.2f} s cold, {warm:.2f} s warm, AP {best:.1%}; peer {rival:.2f} s, "
            f"AP {theirs:.1%}; ratio {rival / cold:.2f} cold, {rival / warm:.2f} warm"
        )


if __name__ == "__main__":
    app.run(main)
