"""Try both bounds of every slider, every preset and menu choice, and random combinations.

`python -m benchmarks.pages.sweep [page ...]` prints a row for each tab. Each case must give a plot
or a message. A job that runs for over a second must show its progress, and must stop when it is
cancelled. The last column is the maximum size of the data in the plots.
"""

import sys

from benchmarks.harness import print_table
from explorer.pages.registry import PAGES
from tests.support.sweep import list_boundary_cases, list_menu_cases, list_random_cases, run_sweep

RANDOM_CASE_COUNT = 12


def list_all_cases(headless):
    random_cases = list_random_cases(headless, RANDOM_CASE_COUNT)
    return [*list_boundary_cases(headless), *list_menu_cases(headless), *random_cases]


def sweep_page(name):
    """Yield (title, summary) for each tab of the page `name`, and then for its presets."""
    model_class = PAGES[name].load_class().model_class
    for tab in model_class.param.tab.objects if "tab" in model_class.param else [""]:
        yield tab, run_sweep(name, {"tab": tab} if tab else {}, list_all_cases)
    yield "presets", run_sweep(name, {}, lambda _: model_class.presets.values())


def main(page_names):
    messages, failures = set(), []

    def generate_rows():
        for name in page_names:
            for title, summary in sweep_page(name):
                messages.update(summary.messages)
                failures.extend(summary.failures)
                counts = summary.case_count, len(summary.messages), len(summary.failures)
                maxima = summary.max_cancel_seconds, summary.max_payload_bytes // 1000
                yield name, title, *counts, *maxima

    header = ["Page", "Tab", "Cases", "Messages", "Failures", "Max cancel, s", "Max data, kB"]
    print_table(header, generate_rows())
    print("", *sorted(messages), sep="\n")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main(sys.argv[1:] or PAGES)
