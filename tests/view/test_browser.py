"""The page in Chromium, against the twin."""

import os
import shutil
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
PAINTED = """id => {
    const canvas = document.getElementById(id);
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return new Set(new Uint32Array(data.buffer)).size;
}"""
FOCAL_PX = 277.1


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")) and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        yield browser.new_page(viewport={"width": 1300, "height": 700})
        browser.close()


def on_screen(page, x_px, y_px):
    canvas = page.locator("#camera").bounding_box()
    scale = min(canvas["width"] / 320, canvas["height"] / 240)
    return (
        canvas["x"] + canvas["width"] / 2 + scale * (x_px - 160),
        canvas["y"] + canvas["height"] / 2 + scale * (y_px - 120),
    )


def test_a_user_watches_tunes_chooses_and_stops(view, page):
    from playwright.sync_api import expect

    viewer, fetched, faults = view("--scenario", "two.toml"), [], []
    page.on("request", lambda request: fetched.append(request.url))
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    expect.set_options(timeout=20_000)
    page.goto(viewer.url)
    expect(page.locator("#status")).to_have_text("Following: person")
    viewer.until(lambda log: log["error_deg"][-10:].max() < 0.5)
    for name in ("camera", "world", "error", "pulse", "k"):
        assert page.evaluate(PAINTED, name) > 20

    # The dog is 20.8 degrees to the right of the person, and 4.9 lower.
    page.click("#pause")
    expect(page.locator("#pause")).to_have_text("Resume")
    frames = len(viewer.log()["frame"])
    page.mouse.click(*on_screen(page, 160 + 0.38 * FOCAL_PX, 120 + 0.1 * FOCAL_PX))
    expect(page.locator("#notice")).to_contain_text("once you resume")
    assert len(viewer.log()["frame"]) == frames
    page.click("#pause")
    expect(page.locator("#status")).to_have_text("Following: <img src=x>")
    viewer.until(lambda log: log["error_deg"][-1] < 0.5 and log["true_pan_deg"][-1] < -10)

    page.select_option("#controller", "fixed-k")
    page.fill("input[name=k]", "0.25")
    page.fill("input[name=latency_ms]", "200")
    expect(page.locator("#flag")).to_have_text("--controller fixed-k,k=0.25")
    log = viewer.until(lambda log: log["arrival_s"][-1] - log["exposure_s"][-1] > 0.19)
    assert log["k"][-1] == 0.25
    assert np.ptp(log["pan_us"][np.isfinite(log["k"])]) < 5, "the new controller must not jump"

    page.keyboard.press("Escape")
    expect(page.locator("#stop")).to_have_text("Start the mount")
    page.mouse.move(*on_screen(page, 30, 40))
    page.mouse.down()
    page.mouse.move(*on_screen(page, 75, 140))
    page.mouse.up()
    log = viewer.until(lambda log: log["target_x_px"][-1] < 100)
    assert np.ptp(viewer.after(15)["pan_us"][len(log["frame"]) - 5 :]) == 0
    page.click("#stop")
    viewer.until(lambda log: log["true_pan_deg"][-1] > 5)

    page.select_option("#detector", "ca-yolo")
    viewer.until(lambda log: log["whole_frame"].any())
    another_site_can_neither_steer_nor_frame_it(viewer, page.context.browser.new_page())
    entry = viewer.interrupt()
    assert (entry["ended_by"], entry["controller"]) == ("SIGINT", "several")
    expect(page.locator("#notice")).to_contain_text("The run has ended")
    assert "latency_ms=200" in (viewer.out / "report.html").read_text("utf-8")
    assert faults == []
    assert all(url.startswith(viewer.url) for url in fetched)


def another_site_can_neither_steer_nor_frame_it(viewer, page):
    with HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/nothing")
        site.shutdown()
    attempt = """url => new Promise((answer) => {
        const socket = new WebSocket(url.replace("http", "ws") + "live");
        socket.onopen = () => answer("open");
        socket.onerror = () => answer("refused");
    })"""
    assert page.evaluate(attempt, viewer.url) == "refused"
    page.set_content(f'<iframe src="{viewer.url}"></iframe>')
    assert page.frames[1].locator("#stop").count() == 0
    page.goto(viewer.url)
    assert page.evaluate(attempt, viewer.url) == "open"
    page.close()
