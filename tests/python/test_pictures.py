"""troupe plot and troupe render, as an XML parser and Pillow read them."""

import json
import xml.etree.ElementTree as xml

import numpy as np
import pytest
from conftest import ROOT
from PIL import Image, ImageSequence
from shapes import painting

SVG = "{http://www.w3.org/2000/svg}"


def line_of(slope, count=11):
    return [{"steps": 100 * i, "seconds": i, "mean_return": slope * i} for i in range(count)]


def plot(troupe, *arguments):
    troupe("plot", *arguments, "--out", "plot.svg")
    return xml.parse(troupe.folder / "plot.svg").getroot()


def in_units(svg, shape):
    """Reads the points of a shape back, by the labels of the axes."""
    texts = [x for x in svg.iter(SVG + "text") if x.text.lstrip("-").replace(".", "").isdigit()]
    across = [(float(x.get("x")), float(x.text)) for x in texts if x.get("text-anchor") == "middle"]
    up = [(float(x.get("y")) - 4, float(x.text)) for x in texts if x.get("text-anchor") == "end"]
    pixels = np.array([pair.split(",") for pair in shape.get("points").split()], float)
    fits = [np.polyfit(*zip(*ticks, strict=True), 1) for ticks in (across, up)]
    return np.polyval(fits[0], pixels[:, 0]), np.polyval(fits[1], pixels[:, 1])


def test_a_plot_has_the_mean_and_the_range_of_seeds(troupe):
    for seed, slope in enumerate([1, 2, 6]):
        troupe.write_run(f"runs/a{seed}", line_of(slope), seed=seed)
    troupe.write_run("runs/b", line_of(-1, 6), agent={"gamma": 0.5})
    svg = plot(troupe, "runs")
    (steps, mean), (_, single) = (in_units(svg, x) for x in svg.iter(SVG + "polyline"))
    np.testing.assert_allclose(steps, np.arange(11) * 100, atol=0.5)
    np.testing.assert_allclose(mean, np.arange(11) * 3, atol=0.1)
    np.testing.assert_allclose(single, -np.arange(6), atol=0.1)
    ((_, band),) = (in_units(svg, x) for x in svg.iter(SVG + "polygon"))
    np.testing.assert_allclose(band, [*range(0, 61, 6), *range(10, -1, -1)], atol=0.1)
    assert "b: gamma=0.5" in svg.itertext()

    svg = plot(troupe, "runs/b", "--x", "seconds")
    np.testing.assert_allclose(in_units(svg, svg.find(SVG + "polyline"))[0], range(6), atol=0.01)


def test_a_seed_that_has_finished_stays_in_the_mean(troupe):
    troupe.write_run("runs/slow", line_of(1), seed=1)
    quick = troupe.write_run("runs/quick", line_of(5, 3), seed=2)
    (quick / "summary.json").write_text('{"stop_reason": "mean_return"}')
    svg = plot(troupe, "runs")
    expected = (np.arange(11) + np.minimum(5 * np.arange(11), 10)) / 2
    np.testing.assert_allclose(in_units(svg, svg.find(SVG + "polyline"))[1], expected, atol=0.1)
    assert "writes .svg" in troupe("plot", "runs", "--out", "a.png", status=2).stderr


def test_names_stay_text_and_bad_lines_are_passed_over(troupe):
    name = "<script>&\x01]]>"
    with (troupe.write_run(name, line_of(1, 3)) / "metrics.jsonl").open("a") as file:
        file.write('garbage\n{"steps": 300, "mean_return": null}\n{"steps": 400, "mean_ret')
    svg = plot(troupe, name)
    assert "<script>& ]]>" in svg.itertext()
    assert len(svg.find(SVG + "polyline").get("points").split()) == 3


def test_what_cannot_be_plotted_is_named(troupe):
    troupe.write_run("young", [])
    troupe.write_run("old", line_of(1))
    (troupe.folder / "empty").mkdir()
    for arguments, message in [
        (["young"], "no run has a line of metrics yet"),
        (["empty"], "empty is not a run folder"),
        (["absent"], "there is no run folder absent"),
        (["old", "--metric", "mean_retrun"], "did you mean"),
    ]:
        assert message in troupe("plot", *arguments, "--out", "x.svg", status=2).stderr


def render(troupe, *arguments):
    """Gives the frames, and the milliseconds of each."""
    troupe("render", "run", "--out", "film.gif", *arguments)
    with Image.open(troupe.folder / "film.gif") as gif:
        assert gif.info["loop"] == 0
        frames = [
            (np.array(x.convert("RGB")), x.info["duration"]) for x in ImageSequence.Iterator(gif)
        ]
    return np.array([frame for frame, _ in frames]), [duration for _, duration in frames]


def test_every_built_in_environment_is_drawn_in_motion(troupe):
    names = [entry["name"] for entry in json.loads(troupe("list", "envs", "--json").stdout)]
    assert len(names) >= 11
    for name in names:
        troupe(
            "train",
            ROOT / "experiments/cartpole_a2c.json",
            "--out",
            name,
            "--set",
            f"env.id={name}",
            "--set",
            "network=null",
            "--set",
            'stop={"steps": 1}',
        )
        (troupe.folder / "run").unlink(missing_ok=True)
        (troupe.folder / "run").symlink_to(name)
        frames, _ = render(troupe, "--steps", "6", "--sample")
        assert len(frames) == 7 and min(frames.shape[1:3]) >= 200, name
        assert (frames[0] != frames[-1]).any(), name


def test_an_isolated_environment_draws_the_same(troupe):
    troupe.train_built_in("pickorder_ppo", "run", "stop.steps=1")
    frames, _ = render(troupe, "--set", "env.isolated=true")
    inside, _ = render(troupe)
    assert frames.shape == inside.shape and len(frames) == 9
    assert set(np.unique(frames[-1].reshape(-1, 3), axis=0)[-1]) <= set(np.unique(inside[-1]))


def test_gymnasiums_frames_arrive_exactly_and_on_time(troupe):
    troupe.train("gymnasium:shapes:Painter")
    frames, durations = render(troupe, "--episodes", "2")
    np.testing.assert_array_equal(frames, [painting(step, False) for step in range(7)] * 2)
    assert durations == ([100] * 6 + [500]) * 2

    # Browsers slow down a frame under 20 ms, so at 200 a second only every fourth can be shown.
    frames, durations = render(troupe, "--set", "env.options.fps=200")
    np.testing.assert_array_equal(frames, [painting(3, False), painting(6, False)])
    assert sum(durations) == 6 * 5 + 500

    frames, _ = render(troupe, "--set", "env.options.colourful=true")
    error = frames.astype(int) - [painting(step, True) for step in range(7)]
    assert np.abs(error).mean() < 5  # 255 cells of a 256 x 240 plane are 15 wide, so 15 / 4


def test_an_image_observation_stands_in(troupe):
    troupe.train("gymnasium:shapes:Camera", "env.frame_stack=2")
    frames, _ = render(troupe)
    np.testing.assert_array_equal(frames[:, ::5, ::5], [painting(step, False) for step in range(7)])


@pytest.mark.parametrize(
    ("env", "options", "status", "message"),
    [
        ("Noise", {}, 2, "cannot draw itself"),
        ("Painter", {"fault": "none"}, 1, "render must return uint8"),
        ("Painter", {"fault": "shrinks"}, 1, "changed from 64x48 to 64x47"),
    ],
)
def test_what_cannot_be_drawn_is_named(troupe, env, options, status, message):
    troupe.train(f"gymnasium:shapes:{env}", options=options)
    assert message in troupe("render", "run", "--out", "x.gif", status=status).stderr
    assert not (troupe.folder / "x.gif").exists()
