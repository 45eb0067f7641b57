def test_each_slider_repaints_and_a_large_constant_fails_the_check(visit):
    visitor = visit("concentration")
    visitor.check_sliders_repaint()
    assert visitor.page.locator(".headlines .bad").count() == 0
    visitor.set_value("sum_constant", 8)
    visitor.page.locator(".headlines .bad").wait_for()
    sliders_by_tab = {
        "orlicz": ["order"],
        "suprema": ["size", "n", "t"],
        "unbounded": ["adamczak_constant"],
        "chaining": ["slope", "n"],
        "supnorm": ["level", "t"],
    }
    for tab, sliders in sliders_by_tab.items():
        visitor.set_value("tab", tab)
        visitor.check_sliders_repaint(*sliders)
        assert visitor.get_message() == ""
