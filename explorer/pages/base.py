"""The base class of pages: controls for a model's settings, and views of its results."""

import asyncio
import contextvars
import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import panel as pn
import param
from panel.io.state import set_curdoc
from panel.viewable import Viewable, Viewer

from explorer.models.base import Model, WorkerAffinity
from explorer.models.job import describe_error
from explorer.models.scheduler import ComputationScheduler, Subscription
from explorer.pages.components.controls import ControlHelp, Controls, StatusBar
from explorer.panel_compat import hold_updates, preserve_script_globals
from explorer.views.blocks import (
    Card,
    Headline,
    ResultBlock,
    Text,
    make_grid,
    make_stack,
    render_headlines,
)
from explorer.views.composed import Composed
from explorer.views.plot import View

type SectionBuilders = Mapping[Any, Callable[[], Iterable[Any]]]
SWITCH_CSS = ":host { gap: 10px; } .scroll-button { display: none; }"
STALE_DELAY_SECONDS = 0.35  # a view is not dimmed during a shorter computation, to avoid flicker


@dataclass
class ResultView:
    """A component, the subscription that draws it, and the function that makes its text, if any."""

    block: ResultBlock
    subscription: Subscription
    render: Callable[[Any], object] | None = None
    has_headlines: bool = False
    pending_since: float = math.inf


class Page[M: Model](Viewer):
    """A Panel `Viewer` with controls for a model's settings and views that follow its results.

    Subclasses set `model_class` and implement `sidebar` and `main`. Create one page for each
    browser session or notebook cell: it computes on background threads, and closes when the session
    ends. With no event loop, as in a script, an assignment to a setting returns after the redraw.

    Parameters
    ----------
    model : Model, optional
        By default a new instance of `model_class`.
    **settings
        Values to assign to the parameters of `model`.

    Examples
    --------
    >>> from explorer.pages.active import ActivePage
    >>> app = pn.Column("# My course", ActivePage(budget=500)).servable()
    """

    model_class: ClassVar[type[Any]]

    def __init__(self, model: M | None = None, **settings: Any) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.model: M = self.model_class() if model is None else model
        self.model.param.update(**settings)
        self._session: Any = pn.state.curdoc and pn.state.curdoc.session_context
        self._loop = _find_event_loop(self._session)
        call_later = self._call_later if self._loop else None
        uses_workers = bool(self._session and call_later)  # a notebook delays no one else
        self.scheduler = ComputationScheduler(
            self.model, call_later, self._update_status, uses_workers
        )
        self._was_connected = False
        actions = {"cancel": self.scheduler.cancel, "resume": self.scheduler.resume}
        self.status = StatusBar(lambda name: self.apply_change(actions.get(name, lambda: None)))
        self.status_callbacks: list[Callable[[], None]] = []
        self._result_views: list[ResultView] = []
        self._control_visibility: dict[Controls, Callable[[], bool]] = {}
        self._is_section_visible: Callable[[], bool] = lambda: True  # of the section being built
        self._last_draw_count = 0
        self._is_batching = False
        self._batch_lock = threading.RLock()
        self._watcher = self.model.param.watch(  # runs after the watchers that adjust settings
            lambda *_: self._run_batch(), list(self.model.param), precedence=1
        )
        if self._session:
            pn.state.on_session_destroyed(lambda _: self.close())
            preserve_script_globals(pn.state.curdoc)

    def sidebar(self) -> Iterable[Any]:
        """Return the components of the sidebar."""
        raise NotImplementedError

    def main(self) -> Iterable[Any]:
        """Return the components of the main area."""
        raise NotImplementedError

    def view(self) -> Viewable:
        """Build the sidebar and the main area, without the dashboard's navigation."""
        sidebar = make_stack(*self.sidebar(), ControlHelp(min_height=90))
        main = make_stack(*self.main(), self.status)
        self.draw_initial_results()
        layout = make_grid(sidebar, main, columns=(1, 3.4))
        layout.margin = 10
        return layout

    def __panel__(self) -> Viewable:
        return self.view()

    def draw_initial_results(self) -> None:
        """Wait for the first results: in a notebook, for the deferred ones too.

        A notebook saves a cell's first output, and drops updates that precede its display.
        """
        self.scheduler.refresh(timeout=0.25 if self._session else 10, defer=bool(self._session))

    def controls(
        self,
        *names: str,
        title: str = "",
        collapsed: bool = False,
        layout: str = "column",
        owner: param.Parameterized | None = None,
    ) -> Controls:
        """Return a group of controls.

        Parameters
        ----------
        *names : str
            Names of parameters of `owner`.
        title : str
            Heading of the group. A group with a heading is collapsible.
        collapsed : bool
            Whether the group starts collapsed.
        layout : {"column", "row", "tabs", "player"}
            "tabs" applies to a selector, and "player" adds Play and Step buttons to a slider.
        owner : param.Parameterized, optional
            By default `model`.
        """
        options = {"title": title, "collapsed": collapsed, "variant": layout}
        controls = Controls(owner or self.model, names, self.apply_change, **options)
        self._control_visibility[controls] = self._is_section_visible
        for name, adapter in self.model.get_setting_adapters().items():
            if name in names:
                self.subscribe(*adapter)
        return controls

    def subscribe(self, name: str, draw: Callable[[Any], object]) -> Subscription:
        """Call `draw` with each new value of `name`, while the section being built is visible."""
        subscription = Subscription(name, draw, self._is_section_visible)
        self.scheduler.subscriptions.append(subscription)
        return subscription

    def plot(self, name: str, plot: View) -> Card:
        """Return the card of `plot`, and call `plot.update` with each new value of `name`."""
        affinity = WorkerAffinity(is_large=True)  # matplotlib holds the GIL for up to seconds
        plot.card.run_export = partial(self.scheduler.run_task, "Saving", affinity=affinity)
        self._result_views.append(ResultView(plot.card, self.subscribe(name, plot.update)))
        return plot.card

    def add_composed_plot(
        self, name: str, draw: Callable[[Any], Any], title: str = "", height: int = 320
    ) -> Card:
        """Return a card with the HoloViews plot that `draw` makes of each new value of `name`."""
        return self.plot(name, Composed(draw, title, height))

    def text(self, name: str, render: Callable[[Any], object], line_count: int = 0) -> Text:
        """Return a `Text`, at least `line_count` lines high, of `render` of the value of `name`."""
        text = Text(line_count=line_count)
        subscription = self.subscribe(name, lambda value: text.set_text(render(value)))
        self._result_views.append(ResultView(text, subscription, render))
        return text

    def add_headlines(self, name: str, make_headlines: Callable[[Any], Iterable[Headline]]) -> Text:
        """Return a row of the headlines that `make_headlines` makes of the value of `name`."""
        text = self.text(name, lambda value: render_headlines(make_headlines(value)), line_count=3)
        self._result_views[-1].render, self._result_views[-1].has_headlines = make_headlines, True
        return text

    def add_switch(
        self,
        name: str,
        builders: SectionBuilders | Callable[[Any], Iterable[Any]],
        key: Callable[[Any], Any] = lambda value: value,
        keep_hidden: bool = False,
    ) -> pn.Column:
        """Return a container that shows the section `builders[key(value of name)]`.

        `builders` may instead be one function, from any key to its section. Each section is built
        on first use. With `keep_hidden` the other sections stay in the browser, so that switching
        is fast enough for a slider.
        """
        container = pn.Column(sizing_mode="stretch_width", margin=0, stylesheets=[SWITCH_CSS])
        sections: dict[Any, list[Any]] = {}
        is_parent_visible, selected = self._is_section_visible, object()

        def select_section(value: Any) -> None:
            nonlocal selected
            if (choice := key(value)) == selected:
                return
            selected = choice
            if choice not in sections:
                previous = self._is_section_visible
                self._is_section_visible = lambda: is_parent_visible() and selected == choice
                section = builders(choice) if callable(builders) else builders.get(choice, list)()
                sections[choice] = list(section)
                self._is_section_visible = previous
            items = sections[choice]
            if keep_hidden:
                items = [item for section in sections.values() for item in section]
                for item in items:  # setting `visible` would cost a 100 ms layout of the page
                    item.styles = {"display": "" if item in sections[choice] else "none"}
            if container.objects != items:
                container.objects = items

        self.subscribe(name, select_section)
        return container

    def tabs(self, name: str, builders: SectionBuilders) -> Viewable:
        """Return a tab for each choice of the selector `name`. Hidden tabs compute nothing.

        `builders` maps each choice to a function that returns the components of its tab.
        """
        return make_stack(self.controls(name, layout="tabs"), self.add_switch(name, builders))

    def list_visible_settings(self) -> list[str]:
        """Return the names of the model's settings whose controls are visible."""
        groups = (group for group, is_visible in self._control_visibility.items() if is_visible())
        settings = self.model.settings()
        return [name for group in groups for name in group.values if name in settings]

    def list_visible_views(self) -> list[ResultView]:
        """Return the plots and texts of the visible sections."""
        return [view for view in self._result_views if view.subscription.is_visible()]

    def mark_stale_views(self, delay: float = STALE_DELAY_SECONDS) -> None:
        """Give each visible view the state of its result; "pending" only after `delay` seconds."""
        now = time.monotonic()
        for view in self.list_visible_views():
            state = view.subscription.state
            view.pending_since = min(view.pending_since, now) if state == "pending" else math.inf
            if state != view.block.state and (
                state != "pending" or now - view.pending_since >= delay
            ):
                view.block.state = state

    def show_notice(self, notice: str) -> None:
        """Show `notice` until the next change."""
        self.status.notice = notice

    def apply_change(self, change: Callable[[], object]) -> None:
        """Call `change` and redraw. If it raises an exception, show the message as a notice."""

        def try_change() -> None:
            self.show_notice("")
            try:
                change()
            except Exception as error:
                self.show_notice(describe_error(error))

        self._run_batch(try_change)

    def schedule_change(self, change: Callable[[], object]) -> None:
        """Call `apply_change(change)` from any thread."""
        if self.scheduler.call_later:
            self._call_later(0, partial(self.apply_change, change))
        else:
            self.apply_change(change)

    def close(self) -> None:
        """Cancel the running jobs, and stop watching the model."""
        self.scheduler.close()
        self.model.param.unwatch(self._watcher)

    def _run_batch(self, callback: Callable[[], None] = lambda: None) -> None:
        """Call `callback`. The outermost call then refreshes, and sends all updates together."""
        # Jupyter handles a control's message on another thread than the one that polls the jobs.
        with self._batch_lock:
            if self._is_batching:
                callback()
                self.scheduler.invalidate()
                return
            with hold_updates(self.status):
                self._is_batching = True
                try:
                    callback()
                    self.scheduler.refresh()
                finally:
                    self._is_batching = False

    def _call_later(self, delay: float, callback: Callable[[], None]) -> None:
        run_batch = partial(self._run_batch, callback)

        def dispatch_batch() -> None:
            if not self.scheduler.call_later:  # the page is closed
                return
            if not self._session:
                run_batch()
                return
            with set_curdoc(document := self._session.document):  # next tick holds its lock
                pn.state.onload(partial(document.add_next_tick_callback, run_batch))

        if (loop := self._loop) and not loop.is_closed():
            context = contextvars.Context()  # the caller's may claim to hold the document lock
            loop.call_soon_threadsafe(loop.call_later, delay, dispatch_batch, context=context)

    def _cancel_if_disconnected(self) -> None:
        """A session outlives its tab by many seconds, in case the connection comes back."""
        if session := self._session and self._session.session:
            if session.connection_count:
                self._was_connected = True
            elif self._was_connected:
                self.scheduler.cancel()

    def _update_status(self) -> None:
        self._cancel_if_disconnected()
        for callback in self.status_callbacks:
            callback()
        self.mark_stale_views()
        progress = self.scheduler.progress
        self.status.param.update(
            error="\n".join(self.scheduler.errors),
            task=progress.text if progress else "",
            fraction=progress.fraction if progress and math.isfinite(progress.fraction) else -1,
            cancelled=self.scheduler.cancelled,
            revision=self.status.revision if progress else self.scheduler.draw_count,
        )
        has_drawn = self.scheduler.draw_count > self._last_draw_count
        acknowledge = has_drawn or not self.scheduler.is_busy
        self._last_draw_count = self.scheduler.draw_count
        hidden_names = self.model.get_hidden_settings()
        for controls in self._control_visibility:
            controls.sync_values(hidden_names, acknowledge)


def _find_event_loop(session: Any) -> asyncio.AbstractEventLoop | None:
    """Return the event loop of the server or of the Jupyter kernel, or None in a script."""
    try:
        if session and session.server_context:  # Bokeh builds sessions on worker threads
            return session.server_context.application_context.io_loop.asyncio_loop  # type: ignore[no-any-return]
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
