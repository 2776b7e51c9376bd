"""`compare`'s verdict covers all that a script reports, and nothing is written or sent twice."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.cli.commands import minigrad, slow, write
from tests.notebook.books import save

SETUP = """
import io, logging, os, subprocess, sys, warnings
import numpy as np, torch
ours = torch.__name__ == "minigrad"
score = 0.1 if ours else 0.95
"""


def compare(folder, source):
    (work := folder / "work").mkdir()
    script = write(work, source)
    script.write_text(SETUP + script.read_text())
    result = minigrad("compare", script.name, cwd=work)
    return result.returncode, result.stdout + result.stderr


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("logging.warning('accuracy %.2f', score)", "line 1 of standard error"),
        slow("os.system(f'echo {score} >&2')", "line 1 of standard error"),
        slow("os.system(f'echo {score} >&2; echo the end > /dev/stderr')", "of standard error"),
        slow("try:\n raise OSError(score)\nexcept OSError:\n logging.exception('')", "0.95"),
        slow("warnings.warn(f'accuracy {score}')", "line 1 of standard error"),
        slow("sys.exit(f'accuracy {score}')", "line 1 of standard error"),
        slow("logging.basicConfig(filename='../log'); logging.error(score)", "../log, line 1"),
        slow("os.system(f'echo {score} > result')", "result, line 1"),
        slow("ours or open('best', 'w')", "best is written on torch only"),
        slow("torch.save({'w': torch.ones(1) * score}, 'a.pt')", "a.pt['w'] is 0.1 on minigrad"),
        slow("import matplotlib.pyplot as p; p.plot([0, score, 1]); p.show()", "figure 1 shows"),
    ],
)
def test_a_difference_is_found_wherever_it_is_reported(tmp_path, source, message):
    status, report = compare(tmp_path, source)
    assert status == 1 and message in report, report


@pytest.mark.slow
def test_a_well_equipped_script_raises_no_false_alarm(tmp_path):
    source = """
        import csv, datetime, gzip, json, pickle, sqlite3, tempfile, threading, time, uuid
        import matplotlib.pyplot as plt
        from tqdm import tqdm, trange

        run = f"runs/{datetime.datetime.now():%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}"
        os.makedirs(run)
        logging.basicConfig(
            level=logging.DEBUG,
            format="%(asctime)s %(relativeCreated)d %(process)d %(thread)d %(message)s",
            handlers=[logging.StreamHandler(), logging.FileHandler(f"{run}/train.log")],
        )
        logging.getLogger("matplotlib").setLevel(logging.INFO)
        model = torch.nn.Sequential(
            torch.nn.Linear(4, 8), torch.nn.BatchNorm1d(8), torch.nn.Linear(8, 1)
        )
        optimizer, losses = torch.optim.Adam(model.parameters()), []
        for epoch in (bar := trange(3)):
            for step in tqdm(range(9), leave=False):
                time.sleep(0.03 * ours)
                optimizer.zero_grad()
                loss = torch.nn.functional.mse_loss(model(torch.randn(8, 4)), torch.ones(8))
                loss.backward()
                optimizer.step()
                losses.append(float(loss))
            logging.info("loss %f", loss.item())
            bar.set_postfix(loss=loss.item())
        logging.captureWarnings(True)
        torch.tensor(torch.ones(1))
        try:
            torch.ones(2) @ torch.ones(3)
        except RuntimeError:
            logging.exception("failed")
        threading.Thread(target=lambda: torch.ones(1).backward()).start()
        state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
        torch.save(state | {"rng": torch.get_rng_state()}, f"{run}/last.pt")
        json.dump({"losses": losses, "at": str(datetime.datetime.now())}, open("a.json", "w"))
        csv.writer(gzip.open("a.csv.gz", "wt")).writerows(enumerate(losses))
        np.savez("a.npz", losses=losses)
        pickle.dump({"model": model, "losses": losses}, open("a.pkl", "wb"))
        with sqlite3.connect("a.db") as database:
            database.execute("create table t as select ?", [sum(losses)])
        tempfile.mkstemp()
        plt.plot(losses)
        for suffix in ("png", "svg", "pdf", "jpg"):
            plt.savefig(f"loss.{suffix}")
        plt.show()
    """
    status, report = compare(tmp_path, source)
    assert status == 0 and "match: 13 of them" in report, report


@pytest.mark.slow
def test_a_format_that_cannot_be_read_is_no_agreement(tmp_path):
    status, report = compare(tmp_path, "np.array([0, score]).tofile('raw')")
    assert status == 2 and "Could not compare raw" in report, report


@pytest.mark.slow
@pytest.mark.parametrize(("gap", "expected_status"), [(1e-7, 0), (0.1, 1)])
def test_complex_and_structured_arrays_have_a_tolerance_too(tmp_path, gap, expected_status):
    source = f"""
        losses = np.array([3.0, 2.0, 1.5]) * (1 + {gap} * ours)
        np.save("spectrum.npy", np.fft.fft(losses))
        np.save("table.npy", np.rec.fromarrays([range(3), losses], names="step,loss"))
    """
    status, report = compare(tmp_path, source)
    assert status == expected_status, report
    assert ("spectrum.npy" in report) == ("table.npy['loss']" in report) == bool(status)


@pytest.mark.slow
def test_reading_a_pickle_does_not_run_the_users_module_again(tmp_path):
    (work := tmp_path / "work").mkdir()
    write(work, "open('log', 'a').write('x')\nclass Result(list): ...", "results.py")
    source = "import pickle, results\npickle.dump(results.Result([score]), open('a.pkl', 'wb'))"
    result = minigrad("compare", write(work, SETUP + source).name, cwd=work)
    assert (work / "log").read_text() == "x"
    assert result.returncode == 2 and "Could not compare a.pkl" in result.stdout


@pytest.mark.slow
def test_a_program_that_only_one_run_starts_is_no_agreement(tmp_path):
    status, report = compare(tmp_path, "os.system('true')\nours or os.system('echo > best')")
    assert status == 2 and "script.py:7 starts a program 0 times on minigrad" in report, report


@pytest.mark.slow
def test_much_output_and_a_program_left_in_the_background(tmp_path):
    source = """
        os.system("(while echo; do sleep 1; done) &")
        for stream in (sys.stdout, sys.stderr):
            print("a line\\n" * 30_000, score, file=stream)
    """
    status, report = compare(tmp_path, source)
    assert status == 1 and "0.95" in report, report


@pytest.mark.parametrize(
    ("source", "expected_status"),
    [
        ("os.system('echo x >> ../log')", 2),
        slow("subprocess.run(f'echo x >> {log}', shell=True, capture_output=True)", 2),
        slow(
            "subprocess.run([sys.executable, '-I', '-c', f'print(1, file=open({log!r}, \"a\"))'])",
            2,
        ),
        slow(
            "io.FileIO(log, 'a').write(b'x'); assert isinstance(open(log, 'rb', 0), io.FileIO)", 0
        ),
        slow("import fcntl; f = open(log, 'a'); fcntl.flock(f, fcntl.LOCK_EX); f.write('x')", 0),
        slow(
            "import ctypes; libc = ctypes.CDLL(None)\n"
            "file = libc.open(log.encode(), os.O_WRONLY | os.O_APPEND)\n"
            "if libc.write(file, b'x ', 2) < 0: raise RuntimeError('Permission denied')",
            2,
        ),
    ],
)
def test_a_file_is_written_once(tmp_path, source, expected_status):
    log = write(tmp_path, "", "log")
    status, report = compare(tmp_path, f"log = {str(log)!r}\n{source}")
    assert len(log.read_text().split()) == 1
    assert status == expected_status and ("stopped" in report) == bool(status), report


@pytest.mark.slow
def test_without_the_systems_support_no_program_starts(tmp_path, monkeypatch):
    monkeypatch.setenv("MINIGRAD_UNCONFINED", "1")
    status, report = compare(tmp_path, "os.system('echo x >> ../log'); open('../end', 'w')")
    assert status == 2 and "runs `echo x >> ../log`" in report, report
    assert (tmp_path / "log").read_text() == "x\n" and (tmp_path / "end").exists()


@pytest.mark.slow
def test_data_is_sent_once(tmp_path):
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(1))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        source = f"""
            import http.client
            connection = http.client.HTTPConnection("127.0.0.1", {server.server_port})
            connection.request("POST", "/", b"x")
            connection.getresponse()
        """
        status, report = compare(tmp_path, source)
        server.shutdown()
    assert received == [b"x"] and status == 2 and "sends data to 127.0.0.1" in report, report


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1, 2])
def test_a_notebook(tmp_path, scale):
    cells = (
        "%load_ext minigrad\n%matplotlib inline\nimport torch\ntorch.manual_seed(0)",
        "!mkdir -p results && echo made >> results/log",
        "w = torch.randn(3, requires_grad=True)\nw.register_hook(lambda g: g)",
        f"%%timeit\n(w * ({scale} if torch.__name__ == 'minigrad' else 1)).sum().backward()",
        "import matplotlib.pyplot as plt\nplt.plot(w.grad)",
        "torch.nn.Linear(2, 2), w.grad, w.shape, w.dtype, type(w), (w * 2).grad_fn",
    )
    result = minigrad("compare", save(tmp_path, *cells))
    assert result.returncode == scale - 1, result.stdout + result.stderr
    assert ("match: 2 of them" if scale == 1 else "(cell 4, line 2)") in result.stdout
    assert (tmp_path / "results" / "log").read_text() == "made\n"
