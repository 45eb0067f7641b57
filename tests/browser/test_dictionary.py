def test_each_slider_of_the_simulations_repaints(visit):
    visitor = visit("dictionary")
    visitor.check_sliders_repaint()
    visitor.set_value("tab", "bounds")
    visitor.check_sliders_repaint("penalty")
    visitor.set_value("separation", 0.1)  # below the maximum for many wide spikes
    visitor.set_value("tab", "alignment")
    visitor.check_sliders_repaint()
    visitor.set_value("tab", "functional")
    visitor.check_sliders_repaint()
    visitor.set_value("domain", "images")
    visitor.check_sliders_repaint("penalty_share")
    assert visitor.get_message() == ""
