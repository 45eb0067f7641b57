import os
import re

import nbformat
import numpy as np
import pandas as pd
from playwright.sync_api import expect

from explorer.experiments import Experiment, open_stored_experiment, store_experiment
from tests.support.browser import DASHBOARD_COMMAND, BrowserTab, run_jupyter_lab, run_server
from tests.support.label_page import download_file, expect_text, start_experiment, wait_for_trial

FAULTY_SERVER_SCRIPT = """
import os, pathlib, runpy
from explorer.pages.label.experiment_panel import ExperimentPanel

def run_faulty_task(*arguments, run_task=ExperimentPanel._run_task):
    fault = pathlib.Path(os.environ["EXPLORER_HOME"], "fault").read_text()
    result = None if fault == "before save" else run_task(*arguments)
    if fault:
        raise ValueError("The computation was killed.")
    return result

ExperimentPanel._run_task = run_faulty_task
runpy.run_module("explorer", run_name="__main__")
"""


def test_answers_persist_across_a_server_kill(browser, tmp_path):
    env, tab, expected = os.environ | {"EXPLORER_HOME": str(tmp_path)}, BrowserTab(browser), []
    page = tab.page
    with run_server(env=env) as (address, server):
        start_experiment(tab.open(f"{address}/label"))
        for trial in range(1, 11):
            wait_for_trial(tab, trial)
            heat = float(page.get_by_label("temperature").input_value())
            expected.append((heat, "pass" if heat > 50 else "fail"))
            if trial % 5:
                page.keyboard.press("2" if heat > 50 else "1")
            else:
                page.get_by_role("button", name=expected[-1][1], exact=True).click()
        wait_for_trial(tab, 11)
        server.kill()
        server.wait()
        page.keyboard.press("s")  # sent after the server was killed
        expect_text(tab, "Not saved yet")
    with run_server(env=env, port=int(address.rpartition(":")[2])):
        tab.open(f"{address}/label")  # as after closing the tab, with no bookmark
        page.get_by_role("link", name="fail or pass, by temperature, pressure").click()
        wait_for_trial(tab, 12)
        expect_text(tab, "10 of 200")
        answers = pd.read_csv(download_file(tab, "Your answers"))
        assert answers.label.tolist() == [label for _, label in expected] + ["skip"]
        assert np.allclose(answers.temperature[:10], [heat for heat, _ in expected], atol=1e-9)

        second_tab = BrowserTab(browser).open(f"{address}/label")
        assert second_tab.page.locator(".recent-experiment-list a").count() == 0
        second_tab.page.goto(page.url)
        wait_for_trial(second_tab, 13)
        second_tab.page.keyboard.press("1")
        wait_for_trial(second_tab, 14)
        page.get_by_label("temperature").fill("33,5")
        page.get_by_role("button", name="pass", exact=True).click()
        wait_for_trial(tab, 15)
        second_tab.page.reload()
        wait_for_trial(second_tab, 14)
        second_tab.page.keyboard.press("u")
        wait_for_trial(second_tab, 13)
        last = pd.read_csv(download_file(second_tab, "Your answers")).iloc[-1]
        assert (last.trial, last.temperature, last.label) == (12, 33.5, "pass")
        second_tab.close()
    tab.close()


def test_a_failed_save_is_resent_only_if_it_was_not_recorded(visitor, tmp_path):
    fault_path, page = tmp_path / "fault", visitor.page
    fault_path.write_text("")
    command = "-c", FAULTY_SERVER_SCRIPT, *DASHBOARD_COMMAND[2:]
    with run_server(*command, env=os.environ | {"EXPLORER_HOME": str(tmp_path)}) as (address, _):
        start_experiment(visitor.open(f"{address}/label"))
        wait_for_trial(visitor, 1)
        fault_path.write_text("before save")
        page.keyboard.press("2")
        expect_text(visitor, "The answer to trial 1 may not be saved")
        fault_path.write_text("")
        page.reload()
        wait_for_trial(visitor, 2)

        fault_path.write_text("after save")
        page.keyboard.press("1")
        wait_for_trial(visitor, 3)
        expect_text(visitor, "Saved. Your latest answer is “fail”, for trial 2")
        fault_path.write_text("")
        page.keyboard.press("u")
        wait_for_trial(visitor, 2)
        page.reload()
        wait_for_trial(visitor, 2)
        assert pd.read_csv(download_file(visitor, "Your answers")).label.tolist() == ["pass"]
        page.goto("about:blank")


def test_pool_batch_round_trip_escapes_user_strings(visit, tmp_path):
    name, rng = "<img src=x onerror=alert(1)>", np.random.default_rng(0)
    table = pd.DataFrame({name: rng.random(200), "$$y$$": rng.random(200), "note": "=1+1"})
    table.to_csv(tmp_path / "cases.csv", index=False)
    tab = visit("label", budget=10**9)
    assert "100,000" in tab.get_message()
    tab.set_value("source", "table")
    tab.upload(tmp_path / "cases.csv")
    expect_text(tab, "200 rows to choose among")
    tab.set_value("labels", "<b>low</b>, =high")
    start_experiment(tab)
    wait_for_trial(tab, 1)
    tab.page.get_by_role("button", name="<b>low</b>").wait_for()
    assert tab.page.locator("img").count() == 0

    tab.set_value("batch_size", 20)
    with tab.page.expect_download() as download:
        tab.page.get_by_role("button", name="Download a batch").click()
    batch = pd.read_csv(download.value.path())
    assert download.value.suggested_filename == f"batch-{batch.explorer_id[0]}-trials-2-21.csv"
    assert set(batch.note) == {"'=1+1"}
    batch["label"] = np.where(batch[name] > 0.5, "=HIGH", "<b>low</b>")
    batch.round(2)[::-1].to_csv(tmp_path / "labeled.csv", index=False, sep=";", decimal=",")
    tab.upload(tmp_path / "labeled.csv")
    expect_text(tab, "Recorded 20 labels")
    close_button = tab.page.locator(".toast.notice button")  # its white text needs the dark toast
    expect(close_button).to_have_css("background-color", "rgba(0, 0, 0, 0)")
    wait_for_trial(tab, 1)  # the batch did not contain the trial on screen
    expect_text(tab, "20 of 200")
    tab.check_sliders_repaint("target")
    predicted = pd.read_csv(download_file(tab, "Predictions with bands"))
    assert np.mean((predicted.prediction == "'=high") == (table[name] > 0.5)) > 0.8

    report = download_file(tab, "Export a report").read_text(encoding="utf-8")
    experiment_id = re.search("experiment=(\\w+)", tab.page.url)[1]
    assert "20 of 200" in report and experiment_id not in report and name not in report


def test_keys_record_only_what_was_meant(visit):
    tab = visit("label", labels="0, 1")
    page, field = tab.page, tab.page.get_by_label("temperature")
    start_experiment(tab)
    wait_for_trial(tab, 1)
    page.keyboard.press("1")
    page.wait_for_timeout(250)
    page.keyboard.press("1")  # a double press
    wait_for_trial(tab, 2)
    field.fill("")
    field.press_sequentially("55.51")  # 55.5, and then the key of the outcome
    page.get_by_role("button", name="1", exact=True).click()
    expect_text(tab, "Not recorded yet: 55.51 ends with 1")
    field.fill("55.5")
    field.press("Enter")
    wait_for_trial(tab, 2)
    page.keyboard.press("0")
    wait_for_trial(tab, 3)
    answers = pd.read_csv(download_file(tab, "Your answers"))
    assert (answers.label.tolist(), answers.temperature[1]) == ([1, 0], 55.5)


def test_keys_in_another_notebook_cell_record_nothing(visitor, tmp_path, monkeypatch):
    monkeypatch.setenv("EXPLORER_HOME", str(tmp_path))
    experiment_id = store_experiment(Experiment.from_ranges([("heat", 0, 9)], ["no", "yes"], 9))
    source = "import panel as pn\nfrom explorer.pages.label import LabelPage\n"
    source += f"pn.extension(inline=True)\nLabelPage(experiment={experiment_id!r})"
    cells = [nbformat.v4.new_code_cell(source), nbformat.v4.new_code_cell("")]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "label.ipynb")
    page = visitor.page
    with run_jupyter_lab(tmp_path) as run_notebook:
        run_notebook(visitor, "label.ipynb")
        wait_for_trial(visitor, 1)
        page.locator(".cm-content").nth(1).click()
        page.keyboard.type("x = 1 + 2", delay=200)
        page.locator(".trial-form h3").click()
        page.keyboard.press("2")
        wait_for_trial(visitor, 2)
        assert page.locator(".jp-MarkdownCell").count() == 0  # "2" is also JupyterLab's shortcut
        assert open_stored_experiment(experiment_id).read().learner.history[1] == ["yes"]
        visitor.shut_down_kernel()
        page.goto("about:blank")
