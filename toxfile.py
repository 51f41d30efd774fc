"""Tell the `merge` environment which results to expect, so that a missing one cannot pass."""

import time
from pathlib import Path

from tox.config.sets import ConfigSet
from tox.plugin import impl
from tox.session.state import State
from tox.tox_env.api import ToxEnv

_MATRIX = Path(__file__).parent / "reports" / "matrix"
_NOT_COLUMNS = ("check", "coverage", "merge", "report")
_STARTED = time.time()
_states: list[State] = []


@impl
def tox_add_core_config(core_conf: ConfigSet, state: State) -> None:
    _states.append(state)


@impl
def tox_env_teardown(tox_env: ToxEnv) -> None:
    """Drop the earlier results of an environment that failed before it could run."""
    results = _MATRIX / tox_env.name / "results.json"
    if results.exists() and results.stat().st_mtime < _STARTED:
        results.unlink()


@impl
def tox_before_run_commands(tox_env: ToxEnv) -> None:
    """Merge what was selected with `merge`; selected alone, it stands for the whole matrix."""
    if tox_env.name != "merge":
        return
    selected = [name for name in _states[-1].envs.iter() if name not in _NOT_COLUMNS]
    whole = [name for name in tox_env.core["env_list"] if name not in _NOT_COLUMNS]
    arguments = tox_env.conf["commands"][0].args
    for name in selected or whole:
        arguments += ["--expect", name]
        if (results := _MATRIX / name / "results.json").exists():
            arguments.append(str(results))
