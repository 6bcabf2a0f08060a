"""The dashboard, in Chromium and as a server."""

import http.client
import io
import json
import signal
import socket
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from browser import open_browser, set_theme
from cluster import slow_config
from conftest import ROOT
from PIL import Image

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with open_browser() as opened:
        yield opened


class Watch:
    def __init__(self, troupe, *runs):
        self.process = troupe.start("watch", *runs, "--port", "0")
        self.url = self.process.stdout.readline().strip()
        self.address = urlsplit(self.url).hostname, urlsplit(self.url).port
        self.root = urlsplit(self.url).path.removesuffix("/")

    def ask(self, path, method="GET", body=None, **headers):
        connection = http.client.HTTPConnection(*self.address, timeout=60)
        connection.request(method, self.root + path, body, headers)
        answer = connection.getresponse()
        return answer.status, answer.read().decode()

    def curves(self):
        return json.loads(self.ask("/api/curves/steps/0")[1])["0"]


def text_of(browser, selector):
    return browser.execute_script(
        "return document.querySelector(arguments[0])?.innerText ?? ''", selector
    )


def drawn(browser, metric):
    """The lines of a chart, as the charting library holds them."""
    return browser.execute_script(
        """const canvas = document.querySelector(`[data-metric="${arguments[0]}"] canvas`);
        const sets = canvas && Chart.getChart(canvas)?.data.datasets;
        return sets?.map((set) => set.data.map((p) => [p.x, p.y]))""",
        metric,
    )


def show(troupe, browser, *runs):
    browser.get("about:blank")
    browser.get_log("browser")
    watch = Watch(troupe, *runs)
    browser.get(watch.url)
    troupe.wait_until(lambda: drawn(browser, "mean_return"))
    return watch


def lines(slope, count=4):
    return ({"steps": 10 * i, "seconds": i, "mean_return": slope * i} for i in range(count))


def test_it_draws_seeds_as_a_band_and_shows_text_as_text(troupe, browser):
    for seed, slope in enumerate([1, 2, 6]):
        troupe.write_run(f"runs/a{seed}", lines(slope), seed=seed, note="plain")
    troupe.write_run(f"runs/b{MARKUP}", [*lines(-1), {"steps": 40, MARKUP: 1}], note=MARKUP)
    watch = show(troupe, browser, "runs")
    assert drawn(browser, "mean_return") == [
        [[10 * i, slope * i] for i in range(4)] for slope in (3, 1, 6, -1)
    ]
    for place in ("#runs", "#legend", "#differences", "#charts"):
        assert MARKUP in text_of(browser, place)
    assert not browser.find_elements("css selector", "main img")

    browser.find_element("css selector", "#axis [value=seconds]").click()
    troupe.wait_until(lambda: drawn(browser, "mean_return")[0][-1] == [3, 9])
    browser.find_element("id", "tick-0").click()
    troupe.wait_until(lambda: len(drawn(browser, "mean_return")) == 1)

    asked = browser.execute_script(
        "return performance.getEntriesByType('resource').map((x) => x.name)"
    )
    assert asked and all(url.startswith(watch.url) for url in asked)
    assert browser.get_log("browser") == []


def test_it_follows_a_run_to_its_end_in_light_and_dark(troupe, browser):
    config = ROOT / "experiments/pendulum_ppo.json"
    training = troupe.start(
        "train", config, "--out", "run", "--set", "stop.steps=1e12", "--set", "threads=1"
    )
    troupe.wait_until((troupe.run / "status.json").exists)
    show(troupe, browser, "run")
    assert "running" in text_of(browser, "#runs")
    reach = drawn(browser, "mean_return")[0][-1][0]
    troupe.wait_until(lambda: drawn(browser, "mean_return")[0][-1][0] > reach)
    for metric in ("value_loss", "entropy", "throughput", "mean_lag"):
        troupe.wait_until(lambda metric=metric: drawn(browser, metric))
    assert "learning" in text_of(browser, "#time")
    assert any(state in text_of(browser, "#actors") for state in ("playing", "waiting"))

    training.send_signal(signal.SIGINT)
    troupe.finish(training, 130)
    troupe.wait_until(lambda: "interrupted" in text_of(browser, "#runs"))
    actors = json.loads((troupe.run / "status.json").read_text())["actors"]
    assert sum(actor["steps"] for actor in actors) == troupe.summary()["steps"]
    assert text_of(browser, "#actors").count("ended") == len(actors)

    for theme, darkest, brightest in [("dark", 0, 60), ("light", 200, 255)]:
        set_theme(browser, theme)
        screen = np.array(Image.open(io.BytesIO(browser.get_screenshot_as_png())).convert("L"))
        assert darkest < screen.mean() < brightest and screen.std() > 5
    assert browser.get_log("browser") == []


def test_a_million_lines_become_few_points_in_little_memory(troupe, browser):
    run = troupe.write_run("run", [])
    line = '{{"steps": {0}, "seconds": {0}, "mean_return": {0}, "loss": 1}}\n'.format
    (run / "metrics.jsonl").write_text("".join(map(line, range(1_000_000))))
    watch = show(troupe, browser, "run")
    steps, returns = np.transpose(drawn(browser, "mean_return")[0])
    assert 256 <= len(steps) <= 512 and steps[0] < 2000 and steps[-1] > 998_000
    np.testing.assert_allclose(returns, steps, rtol=1e-4)
    status = Path(f"/proc/{watch.process.pid}/status").read_text()
    assert int(status.split("VmHWM:")[1].split()[0]) < 30_000  # kB; the file has 70,000


def test_it_follows_half_written_lines_rewinds_and_damage(troupe):
    run = troupe.write_run("runs/a", lines(1, 2))
    watch = Watch(troupe, "runs")
    with (run / "metrics.jsonl").open("a", buffering=1) as file:
        print('{"steps": 20, "mean_return": 2}\n{"steps": 30, "mean_return": 3', end="", file=file)
        troupe.wait_until(lambda: len(watch.curves()["mean_return"]) == 3)
        print("3}", file=file)
    troupe.wait_until(lambda: watch.curves()["mean_return"][3:] == [[30, 33]])
    (run / "metrics.jsonl").write_text('{"steps": 5, "mean_return": 7}\n' + " " * 999 + "\n")
    troupe.wait_until(lambda: watch.curves()["mean_return"] == [[5, 7]])

    late = troupe.write_run("runs/b", [])
    (late / "config.json").write_text("{")
    (late / "status.json").write_text('{"actors": 3, "steps": "many"}')
    troupe.wait_until(lambda: "config.json: " in watch.ask("/api/runs")[1])
    assert watch.ask("/api/run/1")[0] == 200


def test_it_serves_nothing_else_to_nobody_else(troupe):
    secret = troupe.write_run("secret", [{"steps": 1, "hidden": 1}], hidden=1)
    run = troupe.write_run("runs/a", lines(1))
    (run / "evaluations.jsonl").symlink_to(secret / "metrics.jsonl")
    (run / "summary.json").symlink_to(secret / "config.json")
    (troupe.folder / "runs/link").symlink_to(secret)
    watch = Watch(troupe, "runs")
    assert watch.address[0] == "127.0.0.1"
    for path in ("/api/runs", "/api/run/0", "/api/curves/steps/0,1"):
        status, body = watch.ask(path)
        assert status == 200 and "hidden" not in body
    for path in ("/../secret/config.json", "/%2e%2e/sweep", "/a/config.json", "/api/run/1"):
        assert watch.ask(path)[0] == 404
    for host in ("example.test", "127.0.0.1.example.test", "localhost.test:80", ""):
        assert watch.ask("/api/runs", Host=host)[0] == 403
    assert watch.ask("/", Host="localhost:9999")[0] == 200
    for method in ("POST", "PUT", "DELETE"):
        assert watch.ask("/api/runs", method, "x")[0] == 405
    assert watch.ask("/", body="x" * 9999)[0] == 413
    assert watch.ask("/" + "x" * 20000)[0] == 431

    silent = [socket.create_connection(watch.address, timeout=60) for _ in range(200)]
    silent[-1].sendall(b"\x00\xff garbage\r\n\r\n")
    assert silent[-1].recv(12) == b"HTTP/1.1 400"
    assert silent[0].recv(1) == b""
    assert watch.ask("/")[0] == 200

    taken = troupe("watch", "runs", "--port", str(watch.address[1]), status=2)
    assert "choose another --port" in taken.stderr
    watch.process.send_signal(signal.SIGINT)
    troupe.finish(watch.process, 130)


def test_it_shows_each_workers_share_and_lag(troupe, cluster, browser):
    cluster.learner(slow_config("pipelined"))
    worker = cluster.worker(actors=2)
    cluster.goes_on(500)
    browser.get(Watch(troupe, "run").url)
    troupe.wait_until(lambda: "playing" in text_of(browser, "#workers"))
    name, _, actors, _, lag, _, share = text_of(browser, "#workers tr:last-child").split()
    assert name.endswith(f"/{worker.process.pid}") and (actors, share) == ("2", "100%")
    assert float(lag) == pytest.approx(1, abs=0.05)


def test_only_those_with_the_printed_address_can_read(troupe):
    troupe.write_run("run", [{"steps": 1}], env={"options": {"password": "hush"}})
    watch, other = Watch(troupe, "run"), Watch(troupe, "run")
    assert "hush" in watch.ask("/api/run/0")[1]
    for root in ("", watch.root[:-1], other.root):
        watch.root = root
        for path in ("/", "/api/run/0"):
            assert watch.ask(path) == (403, "use the whole address that troupe watch printed\n")
    public = Watch(troupe, "run", "--public")
    assert public.root == "" and "hush" in public.ask("/api/run/0")[1]
