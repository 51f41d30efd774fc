"""Holding back a signal while results are saved."""

import signal

import pytest

from conformance.support.interrupts import Interrupts


@pytest.fixture
def ctrl_c():
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGTERM)
    assert signal.signal(signal.SIGTERM, before) is signal.default_int_handler


def test_no_signal_stops_the_saving(ctrl_c):
    with Interrupts():
        with pytest.raises(KeyboardInterrupt):
            ctrl_c()
        ctrl_c()
    with Interrupts() as interrupts:
        assert list(interrupts.hold_after("ab")) == ["a", "b"]
        ctrl_c()
    assert interrupts.was_signalled


def test_a_repeated_signal_raises_even_while_signals_are_held(ctrl_c, monkeypatch):
    monkeypatch.setattr("conformance.support.interrupts._FORCE_AFTER_SECONDS", 0)
    with Interrupts() as interrupts:
        interrupts.hold()
        ctrl_c()
        with pytest.raises(KeyboardInterrupt):
            ctrl_c()
