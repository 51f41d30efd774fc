"""Writing and reading a baseline file."""

from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from conformance.errors import InputError
from conformance.gate.baseline_file import Baseline, Entry, Listing, load_baseline, save_baseline
from tests.helpers.damage import damaged
from tests.helpers.small_project import DOUBLE, WIDE


def test_a_damaged_baseline_is_refused_or_read(run, backend):
    backend(flips=WIDE, refuses=DOUBLE)
    path = Path("baseline.yaml")
    run(baseline=path, update_baseline=True)
    messages = []
    for data in damaged(yaml.safe_load(path.read_text()), yaml.safe_dump, 400):
        path.write_bytes(data)
        try:
            load_baseline(path)
        except InputError as error:
            messages.append(str(error))
    assert 0 < len(messages) < 400
    assert all(message.startswith("baseline.yaml") for message in messages)


IDS = st.from_regex(r"(a|b|no)\[[0-9,-]{1,4}\]", fullmatch=True) | st.text(min_size=1, max_size=6)


@pytest.mark.slow
@given(st.sets(IDS, min_size=1), st.text(min_size=1))
def test_any_ids_and_notes_survive_the_file(tmp_path, ids, reason):
    baseline = Baseline({"no": dict.fromkeys(ids, Listing(Entry("error", reason=reason)))})
    save_baseline(baseline, tmp_path / "b.yaml")
    assert load_baseline(tmp_path / "b.yaml") == baseline


def test_numbered_cases_take_one_line(tmp_path):
    ids = [f"sweep[{number}]" for number in (*range(1, 500), 700)]
    save_baseline(
        Baseline({"b": dict.fromkeys(ids, Listing(Entry("unsupported")))}), tmp_path / "b.yaml"
    )
    assert (tmp_path / "b.yaml").read_text().endswith("cases:\n    - sweep[1-499,700]\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is not a baseline"),
        ("baseline: 3", "has format 3"),
        ("baseline: 1\nbackends: [{name: b, entries: [{verdict: eror}]}]", ":2: .*'error'"),
        (
            "{baseline: 1, backends: [{name: b, entries: [{verdict: crash, cases: [a, a]}]}]}",
            "twice",
        ),
    ],
)
def test_a_bad_file_is_explained(write, text, message):
    with pytest.raises(InputError, match=message):
        load_baseline(write("b.yaml", text))
