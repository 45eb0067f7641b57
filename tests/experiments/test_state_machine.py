"""Two pages, the command and Python share one experiment. A ledger holds the expected answers."""

import io
import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from explorer.active import Learner
from explorer.experiments import Experiment, open_stored_experiment, store_experiment
from explorer.models.label.edits import export_batch
from explorer.pages.label import LabelPage
from explorer.tables import serialize_table
from tests.support.commands import run_command

LABELS = ["fail", "pass"]
STEP_COUNT = 60
PAGE_IDS = ("a" * 16, "b" * 16)
KNOWN_COUNT = 3


class SharedExperiment:
    """The actors, and `ledger`: (author, heat, dose, label) for each accepted answer, in order."""

    def __init__(self, seed, is_pool):
        self.rng, self.is_pool, self.ledger = np.random.default_rng(seed), is_pool, []
        if is_pool:
            table = pd.DataFrame(
                self.rng.uniform(20, 80, (300, 2)).round(3), None, ["heat", "dose"]
            )
            table.loc[: KNOWN_COUNT - 1, "label"] = "pass"
            self.ledger += [("table", *row) for row in table[:KNOWN_COUNT].to_numpy().tolist()]
            experiment = Experiment.from_table(table, None, LABELS, 250)[0]
        else:
            experiment = Experiment.from_ranges([("heat", 20, 80), ("dose", 20, 80)], LABELS, 250)
        self.id = store_experiment(experiment)
        self.path = open_stored_experiment(self.id).path
        self.pages = {labeler: self.open_page(labeler) for labeler in PAGE_IDS}
        self.batches = []  # (author, table) that have been filled in and not told
        self.told_batch = self.learner = None

    def open_page(self, labeler):
        page = LabelPage(experiment=self.id, labeler=labeler)
        page.subscribe("status", page.experiment_panel.trial_form.show_status)
        page.draw_initial_results()
        return page

    def get_card(self, labeler):
        content = self.pages[labeler].experiment_panel.trial_form.content
        cells = dict(content["details"] + content["values"])
        return content["trial"], float(cells["heat"]), float(cells["dose"])

    def send_message(self, labeler, **message):
        form = self.pages[labeler].experiment_panel.trial_form
        form.handle_message({"id": 1, "labeler": labeler} | message)
        assert message["kind"] == "reload" or form.ack["error"] == ""

    def choose_page(self):
        return PAGE_IDS[self.rng.integers(2)]

    def draw_label(self, heat):
        return LABELS[int(heat + self.rng.normal(0, 5) > 50)]

    def draw_setting(self, asked):
        """Return the value at which a trial is run: as asked, slightly off, or far off."""
        choices = [asked, asked + (0.1 if asked < 50 else -0.1), self.rng.uniform(20, 80)]
        return asked if self.is_pool else round(choices[self.rng.integers(3)], 5)

    def pop_last_answer(self, author):
        indices = [index for index, entry in enumerate(self.ledger) if entry[0] == author]
        return self.ledger.pop(indices[-1]) if indices else None

    def fill_batch(self, author, contents):
        batch = pd.read_csv(io.BytesIO(contents))
        batch["heat"] = list(map(self.draw_setting, batch.heat))
        batch["label"] = list(map(self.draw_label, batch.heat))
        self.batches.append((author, batch.sample(frac=1, random_state=self.rng)))

    def tell_batch(self, author, batch):
        if author:
            self.pages[author].experiment_panel._record_upload(serialize_table(batch), "batch.csv")
        else:
            run_command(f"tell {self.path} -", stdin=batch.to_csv(index=False))

    def step_page_answers(self):
        trial, heat, dose = self.get_card(labeler := self.choose_page())
        heat = self.draw_setting(heat)
        label, at = self.draw_label(heat), None if self.is_pool else [str(heat), str(dose)]
        for _ in range(self.rng.integers(1, 3)):  # the browser may send an answer again
            self.send_message(labeler, kind="answer", trial=trial, label=label, at=at)
        self.ledger.append((labeler, heat, dose, label))
        return labeler

    def step_page_undoes(self):
        self.send_message(labeler := self.choose_page(), kind="reload")
        last = self.pages[labeler].experiment_panel.trial_form.content["lastAnswer"]
        assert bool(self.pop_last_answer(labeler)) == bool(last)
        if last:
            self.send_message(labeler, kind="undo", trial=last["trial"])
            self.told_batch = None
        return labeler

    def step_page_restarts(self):
        self.pages[labeler := self.choose_page()].close()
        self.pages[labeler] = self.open_page(labeler)
        self.send_message(labeler, kind="open")

    def step_page_downloads_batch(self):
        if (labeler := self.choose_page()) not in dict(self.batches):
            file = self.pages[labeler].model.file
            self.fill_batch(labeler, export_batch(file, labeler, 3, 0.05, ".csv")[1])

    def step_command_asks(self):
        self.fill_batch("", run_command(f"ask {self.path} -n 2 --fresh").stdout_bytes)

    def step_batch_is_told(self):
        if self.batches:
            author, batch = self.told_batch = self.batches.pop(self.rng.integers(len(self.batches)))
            self.tell_batch(author, batch)
            rows = batch[["heat", "dose", "label"]].to_numpy().tolist()
            self.ledger += [(author, *row) for row in rows]

    def step_batch_is_told_again(self):
        if self.told_batch:
            self.tell_batch("", self.told_batch[1])

    def step_command_undoes(self):
        run_command(f"tell {self.path} --undo", code=0 if self.pop_last_answer("") else 1)
        self.told_batch = None

    def step_python_loads_or_saves(self):
        """Keep a learner in memory while the others write, and then save it."""
        if self.learner is None:
            self.learner = Learner.load(self.path)
            return
        learner, self.learner = self.learner, None
        sites = learner.ask(1)
        heat, dose = np.ravel(learner.features[sites] if self.is_pool else sites)
        in_use = [entry[1:3] for entry in self.ledger] + [self.get_card(i)[1:] for i in PAGE_IDS]
        in_use += [tuple(row) for _, b in self.batches for row in b[["heat", "dose"]].to_numpy()]
        if not (self.is_pool and (heat, dose) in in_use):  # a stale learner may pick such a row
            learner.tell(sites, [label := self.draw_label(heat)])
            self.ledger.append(("", heat, dose, label))
        learner.save(self.path)

    def check_file(self):
        saved = json.loads(self.path.read_bytes())
        points = np.transpose(saved["columns"])[saved["told"]] if self.is_pool else saved["told"]
        remaining = [entry[1:] for entry in self.ledger]
        for point, label in zip(points, saved["labels"], strict=True):
            matches = (
                entry
                for entry in remaining
                if entry[2] == label and np.allclose(entry[:2], point, rtol=0, atol=1e-4)
            )
            remaining.remove(next(matches, "an answer that nobody gave"))
        assert remaining == []
        assert sum(saved["charged"]) == len(self.ledger) - KNOWN_COUNT * self.is_pool


@pytest.mark.parametrize(("seed", "is_pool"), [(0, False), (1, False), (2, True), (3, True)])
def test_every_accepted_answer_is_recorded_once_at_its_settings(
    seed, is_pool, tmp_path, monkeypatch
):
    monkeypatch.setenv("EXPLORER_HOME", str(tmp_path))
    shared = SharedExperiment(seed, is_pool)
    names = [name for name in vars(SharedExperiment) if name.startswith("step_")]
    names += ["step_page_answers"] * 2 + ["step_batch_is_told"]
    for name in shared.rng.permutation(np.resize(names, STEP_COUNT)):
        cards = {labeler: shared.get_card(labeler) for labeler in PAGE_IDS}
        cards.pop(getattr(shared, name)(), None)  # only a page's own action may change its trial
        for labeler, card in cards.items():
            shared.send_message(labeler, kind="reload")
            assert shared.get_card(labeler) == card, name
        trials = Counter(shared.get_card(labeler)[0] for labeler in PAGE_IDS)
        trials.update(trial for _, batch in shared.batches for trial in batch.trial)
        assert max(trials.values()) == 1, name
        shared.check_file()
    assert len(shared.ledger) > 15
