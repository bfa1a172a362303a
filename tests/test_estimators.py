import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import make_blobs
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from tests.ocl import reference
from tests.slow import slow
from weblearn_jax import InputError
from weblearn_jax.data import synthetic
from weblearn_jax.estimators import OCLClassifier, SMILClassifier


@slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [OCLClassifier(), SMILClassifier()], ids=repr)
def test_scikit_learns_own_checks(estimator):
    check_estimator(estimator)


def test_fit_on_a_sparse_indicator_matrix_is_ridge_regression():
    features, words = synthetic.arrays(256, 24, 12)
    labels = reference.dense(words, 12).astype(int)
    ours = OCLClassifier(ridge=0.5, fit_intercept=False)
    ours.fit(features, scipy.sparse.csr_array(labels))
    expected = Ridge(0.5, fit_intercept=False).fit(features, labels).predict(features)
    np.testing.assert_allclose(ours.decision_function(features), expected - 0.5, atol=1e-3)
    assert (ours.predict(features) == (expected > 0.5)).mean() > 0.999


def test_partial_fit_learns_classes_that_arrive_late():
    rows, classes = make_blobs(640, 5, centers=3, random_state=0)
    names = np.array(["cat", "dog", "owl"])[classes]
    order = np.r_[np.flatnonzero(classes < 2)[:32], np.arange(480)]
    ours = OCLClassifier(batch_size=32)
    with pytest.raises(InputError, match="classes must be passed"):
        ours.partial_fit(rows, names)
    for batch in order.reshape(-1, 32):
        ours.partial_fit(rows[batch], names[batch], classes=["owl", "dog", "cat"])
    assert ours.score(rows[480:], names[480:]) > 0.95
    with pytest.raises(InputError, match="not among the classes"):
        ours.partial_fit(rows[:1], ["emu"])


def test_smil_with_bags_of_one_is_a_balanced_svm():
    rows, classes = make_blobs(60, 4, centers=2, cluster_std=6, random_state=0)
    (rows, held), classes = np.split(rows, [41]), classes[:41]
    kernel = rbf_kernel(rows, gamma=0.01), rbf_kernel(held, rows, gamma=0.01)
    peer = SVC(C=2 * 30 / 41, kernel="precomputed", class_weight="balanced", tol=1e-9)
    expected = peer.fit(kernel[0], classes).decision_function(kernel[1])
    ours = SMILClassifier(c1=30, c2=30, bag_size=1, bandwidth=50**0.5).fit(rows, classes)
    np.testing.assert_allclose(ours.decision_function(held), expected, atol=1e-4)
    ours.set_params(kernel="precomputed").fit(kernel[0], classes)
    np.testing.assert_allclose(ours.decision_function(kernel[1]), expected, atol=1e-4)
