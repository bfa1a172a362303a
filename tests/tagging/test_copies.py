import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from weblearn_jax.tagging import copies


def sketches(features):
    return np.asarray(copies.sketch(features.astype(np.float32)))


@given(st.integers(0, 1000), st.sampled_from([0, 5]))
def test_bursts_are_found_and_nothing_else_wherever_the_features_are_centred(seed, offset):
    random = np.random.default_rng(seed)
    scenes = random.integers(200, size=300)
    features = random.normal(offset, 1, (200, 96))[scenes] + random.normal(0, 0.1, (300, 96))
    expected = [list(scenes).index(scene) for scene in scenes]
    np.testing.assert_array_equal(copies.leaders(sketches(features), near=True), expected)


def test_the_same_picture_outlasts_rounding_but_is_not_its_near_copy():
    random = np.random.default_rng(0)
    features = random.normal(size=(300, 96))
    known = sketches(features)
    rounded = sketches(7 * features.round(2))
    np.testing.assert_array_equal(copies.find(known, rounded), np.arange(300))
    assert (copies.find(known, sketches(features + random.normal(0, 0.2, (300, 96)))) < 0).all()


def test_tight_classes_and_a_slow_pan_are_not_one_photo():
    random = np.random.default_rng(0)
    classes = random.normal(size=(4, 96))[np.arange(300) % 4] + random.normal(0, 0.15, (300, 96))
    assert len(set(copies.leaders(sketches(classes), near=True))) == 300
    angles = np.linspace(0, np.pi, 50)[:, None]
    pan = np.cos(angles) * classes[0] + np.sin(angles) * classes[1]
    groups = copies.leaders(sketches(np.vstack([pan, random.normal(size=(250, 96))])), near=True)
    assert len(set(groups[:50])) >= 4


def test_a_few_photos_of_very_tight_classes_stay_apart():
    random = np.random.default_rng(0)
    classes = random.normal(size=(3, 96))[np.arange(18) % 3] + random.normal(0, 0.02, (18, 96))
    assert len(set(copies.leaders(sketches(classes), near=True))) == 18
