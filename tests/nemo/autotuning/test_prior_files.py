import pytest

from optidyno import nemo
from tests.nemo.autotuning.kernels import Bench, configs, double, launch, triton


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
@pytest.mark.parametrize("kind", [list, iter])
def test_a_prior_s_file_is_read_once_and_serves_every_key(device, tmp_path, monkeypatch, kind):
    from optidyno.nemo.autotuning import choosing

    def tune(call, **options):
        given.append([each.costs[:, 0].tolist() for each in options["prior"]])
        return nemo.tune(call, **options)

    given, bench = [], Bench()
    monkeypatch.setattr(choosing, "tune", tune)
    (path := tmp_path / "earlier.csv").write_text("BLOCK,time\n32,3.5\n64,1.5\n128,2.5\n")
    kernel = nemo.autotune(configs(32, 64, 128), ["n"], prior=kind([path]), do_bench=bench)
    launch(kernel := kernel(bench.watch(triton.jit(double))), device)
    path.unlink()
    launch(kernel, device, 200)
    assert [each[0] for each in given] == [[3.5, 1.5, 2.5]] * 2
