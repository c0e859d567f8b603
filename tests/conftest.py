import sys
from types import SimpleNamespace

import pytest

from fleetmeans.cli.app import main
from fleetmeans.kernels.jit import Kernel

Kernel.trusts_callers = False


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `fleetmeans` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["fleetmeans", *line.split()])
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = capsys.readouterr()
        code = exit.value.code
        return SimpleNamespace(
            failed=bool(code), out=out, err=err + (code if isinstance(code, str) else "")
        )

    return run


@pytest.fixture(scope="module")
def client():
    """Of two worker processes. One of the tests kills a worker, so each module has its own."""
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", **options) as workers, Client(workers) as client:
        yield client
