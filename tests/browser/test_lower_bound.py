from playwright.sync_api import expect


def test_sliders_repaint_and_click_flips_bump(visit):
    visitor = visit("lower_bound")
    flipped = visitor.get_control("flipped").locator("input")
    for expected in "2", "":
        with visitor.expect_repaint():
            visitor.click_plot(0.5 / 32, 1.5 / 32)
        expect(flipped).to_have_value(expected, timeout=60_000)
    visitor.check_sliders_repaint()

    visitor.set_value("preset", "Break it: the printed factor")
    expect(visitor.page.locator("td .bad")).to_have_text(["Bounded η", "Hölder"], timeout=60_000)
    assert visitor.get_message() == ""
