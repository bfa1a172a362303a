"""Each new solver costs seconds to compile, so these runs share as few as they can."""

import pytest

WORDS = "--words=dog,snow"
CHANCE = 25


def test_table1_and_the_left_of_table2_differ_in_their_test_set(experiment):
    [retrieval] = experiment("smil_table1", WORDS, "--methods=svm", workdir="1")
    [categorisation] = experiment("smil_table2_left", WORDS, "--methods=svm", workdir="2")
    assert (retrieval["set"], categorisation["set"]) == ("web@test (2), top 100", "other (2)")
    assert min(retrieval["value"], categorisation["value"]) > 2 * CHANCE


def test_the_right_of_table2_puts_an_adapter_before_a_method(experiment):
    plain, adapted = experiment("smil_table2_right", WORDS, "--methods=svm,sa+svm")
    assert adapted["method"] == "sa+svm"
    assert plain["value"] != adapted["value"] > 2 * CHANCE


def test_a_sweep_agrees_with_a_single_run_and_a_table_takes_its_best(experiment):
    axes = ("--c1=0.001,1", "--c2=9", "--gamma=10")
    swept = experiment("smil_sweep", WORDS, "--methods=svm", *axes, workdir="1")
    _, single = experiment("smil_text", WORDS, "--methods=svm", workdir="2")
    assert [row["setting"] for row in swept] == ["0.001", "1.0", "9.0", "10.0"]
    assert swept[1]["value"] == pytest.approx(single["value"], abs=1e-3)
    assert swept[0]["value"] != swept[1]["value"]

    lists = ("--methods=svm", "--c1=0.001,0.1,1,1000")
    [fair] = experiment("smil_table2_left", WORDS, *lists, workdir="3")
    [best] = experiment("smil_table2_left", WORDS, *lists, "--choose_on=test", workdir="4")
    assert best["value"] >= max(fair["value"], swept[0]["value"], swept[1]["value"])
