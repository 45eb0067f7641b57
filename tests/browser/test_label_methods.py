import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.support.label_page import download_file, expect_text, start_experiment, wait_for_trial
from tests.support.mixed_table import make_ticket_table


def read_cell(tab, name):
    return tab.page.locator(
        f".fields label:has(small:text-is('{name}')) > :last-child"
    ).inner_text()


def test_mixed_csv_goes_from_upload_to_predictions_with_no_setting_changed(visit, tmp_path):
    table, labels = make_ticket_table()
    table.to_csv(tmp_path / "tickets.csv", index=False)
    keys = np.where(labels == "hardware", "2", "1")  # of the default outcomes, fail and pass
    tab = visit("label")
    tab.set_value("source", "table")
    tab.upload(tmp_path / "tickets.csv")
    expect_text(tab, "400 rows to choose among")
    start_experiment(tab)
    for trial in range(1, 17):
        wait_for_trial(tab, trial)
        index = int(read_cell(tab, "row")) - 2
        assert read_cell(tab, "message") == table.message[index]
        tab.page.keyboard.press(keys[index])
    wait_for_trial(tab, 17)
    assert tab.page.locator(".fields label").count() == 1 + table.shape[1] == 31
    expect(tab.page.locator(".headlines").first).to_contain_text("95% interval")
    assert tab.page.get_by_text("Avoidable error").count() == 0
    predicted = pd.read_csv(download_file(tab, "Predictions with bands"))
    assert predicted[table.columns].equals(table) and predicted.label.count() == 16
    assert np.mean((predicted.prediction == "pass") == (keys == "2")) > 0.7
    assert predicted["P(pass)"].between(0, 1).all()


def test_one_of_a_hundred_outcomes_is_found_by_typing(visit, tmp_path):
    make_ticket_table(120)[0].to_csv(tmp_path / "tickets.csv", index=False)
    tab = visit("label", source="ranges", experiment_name="Mail, 2024")
    page = tab.page
    tab.set_value("source", "table")
    tab.upload(tmp_path / "tickets.csv")
    expect_text(tab, "120 rows to choose among")
    tab.get_control("labels").locator("input").evaluate(
        """(input, text) => {
          const clipboardData = new DataTransfer()
          clipboardData.setData("text", text)
          input.select()
          input.dispatchEvent(new ClipboardEvent("paste", {clipboardData, cancelable: true}))
        }""",
        "\r\n".join(f"unit {number}" for number in range(100, 0, -1)),
    )
    tab.wait_until_idle()
    start_experiment(tab)
    for trial, text in (1, "unit 1"), (2, "t 42"), (3, "skip"), (4, "undo"), (3, "UNIT 100"):
        wait_for_trial(tab, trial)
        page.keyboard.type(text)
        page.keyboard.press("Enter")
    wait_for_trial(tab, 4)
    with page.expect_download() as download:
        page.get_by_role("button", name="Your answers").click()
    assert download.value.suggested_filename == "Mail-2024-answers.csv"
    assert pd.read_csv(download.value.path()).label.tolist() == ["unit 1", "unit 42", "unit 100"]


def test_threshold_is_set_up_and_found_on_a_log_axis(visit):
    tab = visit("label", labels="wrong, right")
    page = tab.page
    for label, text in {
        "Variable 1": "contrast",
        "From 1": "0.0001",
        "To 1": "1",
        "Variable 2": "size",
        "Only these values 2": "1, 2, 4",
    }.items():
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_label("Log 1").check()
    page.get_by_label("Known trend").select_option(
        label="“right” gets more likely as contrast rises"
    )
    tab.set_value("guess_rate", 0.5)
    assert tab.get_value("level") == "0.75"
    start_experiment(tab)
    for trial in range(1, 7):
        wait_for_trial(tab, trial)
        contrast, size = (
            float(field.input_value()) for field in page.locator(".fields input").all()
        )
        assert size in (1, 2, 4)
        page.keyboard.press("2" if contrast > 0.003 else "1")
    wait_for_trial(tab, 7)
    expect_text(tab, "75% threshold of contrast at size = 2")
    tab.check_sliders_repaint("held_2")
    expect_text(tab, "75% threshold of contrast at size = 4")
    assert pd.read_csv(download_file(tab, "Thresholds"))["size"].tolist() == [1, 2, 4]
