"""The active page in Chromium."""

from playwright.sync_api import expect


def test_sliders_repaint_and_round_player_reaches_last_round(visit):
    visitor = visit("active", budget=3000, run_count=2)
    page = visitor.page
    visitor.check_sliders_repaint(skip=("dimension",))

    _, _, shows_last_value = visitor.drag_slider("seed")
    assert shows_last_value

    visitor.set_value("tolerance", 0)
    visitor.set_value("budget", 60)
    round_count = visitor.count_slider_positions("round")
    page.get_by_role("button", name="Play").click()
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    expect(page.get_by_text(f"Round {round_count}", exact=True)).to_be_visible()
    page.get_by_role("button", name="Step").click()
    expect(page.get_by_text("Round 1", exact=True)).to_be_visible()

    visitor.check_sliders_repaint("dimension", "dimension", "x1", "x2")
    for dimension, plot_count in (1, 4), (2, 5):
        visitor.set_value("dimension", dimension)
        page.wait_for_function(f"plots().length === {plot_count}")
    assert visitor.get_message() == ""


def test_guided_run_fits_window_and_closes_when_a_slider_moves(visit):
    visitor = visit("active")
    page = visitor.page
    page.set_viewport_size({"width": 1280, "height": 720})
    fits_window = "main => main.scrollHeight <= main.clientHeight"
    expect(page.get_by_text("1 of 5.")).to_be_visible()
    expect(page.get_by_text("12 of 12 runs")).to_be_visible()
    with visitor.expect_repaint():
        page.get_by_role("button", name="Next").click()
    expect(page.get_by_text("2 of 5.")).to_be_visible()
    assert visitor.get_value("round") == "1" and page.locator("main").evaluate(fits_window)
    page.get_by_role("button", name="Skip").click()
    expect(page.get_by_text("of 20,000, all spent")).to_be_visible()

    page.get_by_role("button", name="Guided run").click()
    expect(page.get_by_text("1 of 5.")).to_be_visible()
    visitor.set_value("run_count", 2)
    expect(page.get_by_role("button", name="Guided run")).to_be_visible()
    visitor.set_value("noise_exponent", 2)
    assert visitor.get_value("smoothness") == "0.5"
    expect(page.get_by_role("img", name="β = 0.5 and γ = 2")).to_be_in_viewport()
    visitor.set_value("dimension", 2)
    page.wait_for_function("plots().length === 5")
    assert page.locator("main").evaluate(fits_window)


def test_long_computation_shows_progress_and_is_cancelled_by_next_change(visitor, server):
    settings = {"problem": "wave", "method": "multiscale", "budget": 10**6, "run_count": 1}
    visitor.navigate(f"{server}/active", **settings)
    expect(visitor.page.locator(".toast.task")).to_contain_text("Round")
    visitor.set_value("budget", 40)
    expect(visitor.page.get_by_text("of 40, all spent")).to_be_visible()


def test_uploaded_table_is_validated_and_replayed(visit, data, tmp_path):
    visitor = visit("active", tab="table", table_budget=40)
    (empty_path := tmp_path / "<b>empty.csv").write_text("")
    visitor.upload(empty_path)
    expect(visitor.page.locator(".toast.notice")).to_contain_text("<b>empty.csv:")
    expect(visitor.page.get_by_text("569", exact=True)).to_be_visible()

    with visitor.expect_repaint():
        visitor.upload(data / "skin.csv")
    expect(visitor.page.get_by_text("245,057", exact=True)).to_be_visible()
    visitor.wait_until_idle()
    visitor.check_sliders_repaint("table_round")
    assert visitor.get_message() == ""
