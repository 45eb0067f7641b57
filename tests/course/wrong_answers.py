"""Plausible wrong answers, as edits of the solutions in the lessons.

Each entry is (text in the solution, its replacement, fragment of the expected feedback).
"""

WRONG_ANSWERS = {
    "1.1": ("error_rate - bayes_rate", "error_rate", "whole error rate"),
    "1.2": ("(2 + 2 * gamma)", "(1 + gamma)", "which side"),
    "1.3": ("fast_dimensions = [1]", "fast_dimensions = [1, 2]", "strictly more"),
    "2.1": ("[is_accepted][0]", "[is_accepted][-1]", "a coarser level"),
    "2.2": ("0.0005", "0.05", "never settles on a wrong sign"),
    "2.3": ("range(10)", "range(1)", "one run"),
    "3.1": (' constants="printed",', "", "calibrated band"),
    "3.2": (" - beta * gamma)", ")", "other learner's slope"),
    "3.3": ("key=risks.get)", "key=risks.get, reverse=True)", "reversed"),
    "3.4": ("line.excess_risk(learner.predict)", "learner.result.risk", "proved bound"),
    "3.5": ("0.5 * 0.12", "0.5 * 1", "too spread out"),
    "4.1": ("(1 + a) / 2", "0.5 + a", "not 1/2 + a"),
    "4.2": ("(2 * beta + d)", "(2 * beta + d - beta * gamma)", "all N labels on the bumps"),
    "4.3": ("dimension=2", "dimension=1", "on a line"),
    "5.1": ("2 * correlations", "correlations", "factor 2"),
    "5.2": ("np.polyfit(np.log(sizes), np.log(best), 1)[0]", "-0.5", "theorems' power"),
    "5.3": (".sum() / 2", ".sum()", "twice"),
    "6.1": ("** -0.5", "** -1", "γ², not γ"),
    "6.2": ("np.minimum", "np.maximum", "either step"),
    "6.3": ("<= np.linspace", "> np.linspace", "1{x > t}"),
    "7.1": ("width * 2**0.5", "width * 2", "variances add"),
    "7.2": ("np.log(totals)", "np.log(totals**0.5)", "square root"),
    "7.3": ("compute_means(held_out)", "compute_means(fitted)", "fitted points"),
    "8.1": ("1 - cross_val_score", "cross_val_score", "accuracies"),
    "8.2": ("score_samples(held_out)", "score_samples(fitted)", "fitted rows"),
    "8.3": (", level=0.9", "", "level=0.5"),
    "9.1": ("4 * row_count + 1", "4 * row_count", "ramp starts from zero"),
    "9.2": ("(1 / 4)", "(1 / 3)", "finer than it need be"),
    "9.3": ("rate_exponent = 2 / 5", "rate_exponent = 1 / 3", "passive rate"),
}
