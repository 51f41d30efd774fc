"""Finding case files, and reading them however they were saved."""

import pytest

from conformance.cases.loader import load_cases
from tests.helpers.case_files import CLEAN_FILE, PLAIN_KEYS, contents


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN_FILE.replace("\n", "\r\n"),
        CLEAN_FILE.replace("\n", "\r"),
        CLEAN_FILE.encode("utf-8-sig"),
        CLEAN_FILE.encode("utf-16"),
        CLEAN_FILE.upper(),
        CLEAN_FILE.title(),
        f"---\n{CLEAN_FILE}...\n",
        CLEAN_FILE.replace("0.001", "1e-3"),
        CLEAN_FILE.replace("0.001", "1/1000"),
        CLEAN_FILE.replace("[10, 10]", "[010, 10.0]"),
        CLEAN_FILE.replace("stride: 2", "stride: '2'"),
        CLEAN_FILE.replace("true", "Yes"),
        CLEAN_FILE.replace("same-lower", "SAME_LOWER").replace("sobel-x", "sobel_x"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load_text, saved):
    assert contents(load_text(saved)[0]) == contents(load_text(CLEAN_FILE)[0])


@pytest.mark.parametrize("text", ["010", "1e3", "no", "null", "1.10", "2024-01-02"])
def test_an_id_stays_text(load_text, text):
    assert load_text(f"cases: [{{id: {text}, {PLAIN_KEYS}}}]")[0].id == text


def test_a_baseline_in_a_folder_of_cases_is_ignored(write):
    write("folder/baseline.yaml", "baseline: 1\nbackends: []")
    assert len(load_cases([write("folder/cases.yaml", CLEAN_FILE).parent])) == 1


def test_a_linked_folder_is_read_and_a_hidden_one_is_not(write, tmp_path):
    for folder in "cases", "cases/.hidden", "elsewhere":
        write(f"{folder}/c.YML", f"cases: [{{id: {folder}, {PLAIN_KEYS}}}]")
    for name, target in {"more": "../elsewhere", "loop": ".", "again": "."}.items():
        (tmp_path / "cases" / name).symlink_to(target)
    assert [case.id for case in load_cases([tmp_path / "cases"])] == ["cases", "elsewhere"]
