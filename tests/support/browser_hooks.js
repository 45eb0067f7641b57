// Functions that BrowserTab defines in every page, for tests and benchmarks to evaluate.
const listViews = () => window.Bokeh?.index ? [...Bokeh.index.all_views()] : []
const isVisiblePlot = (view) => view.repainted && view.frame && view.el.isConnected && view.el.offsetWidth > 0
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds))
let hasWatched = false

Object.assign(window, {
  repaintCount: 0,
  paintTimes: [],

  plots: () => listViews().filter(isVisiblePlot),

  hasPaintedData: () => plots().some(
    (view) => view._render_count && view.model.data_renderers.some(({data_source}) => data_source.get_length())),

  isPageIdle: () => listViews().every((view) => !view.container?.dataset?.pending && !view.model.data?.task),

  isKernelIdle: () => window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === "idle",

  // Count only paints that follow a change of data, so that a crashed page counts none.
  // Return the number of visible plots.
  watchPlots() {
    for (const view of plots().filter((view) => !view.isWatched)) {
      Object.assign(view, {isWatched: true, isStale: hasWatched})
      for (const {data_source} of view.model.data_renderers) {
        data_source?.properties.data.change.connect(() => { view.isStale = true })
      }
      const recordPaint = () => {
        if (!view.isStale) return
        view.isStale = false
        window.repaintCount++
        if (!plots().some((plot) => plot.isStale)) paintTimes.push(performance.now())
      }
      view.repainted.connect(recordPaint)
      recordPaint()
    }
    hasWatched = true
    return plots().length
  },

  // Record the time of the next key press, of the first progress bar, and of each complete paint.
  resetTimers() {
    Object.assign(window, {paintTimes: [], keyTime: null, progressTime: null})
    addEventListener("keydown", (event) => { window.keyTime ??= event.timeStamp }, {capture: true})
    for (const {model} of listViews()) {
      model.data?.properties?.task?.change.connect(() => requestAnimationFrame(() => {
        if (model.data.task) window.progressTime ??= performance.now()
      }))
    }
  },

  async waitForPaint() {
    await new Promise(requestAnimationFrame)
    await sleep(60)
  },

  // Move up from the minimum, one step per frame, and reverse at the maximum. Return the last value.
  async dragSlider(range, stepCount) {
    const period = range.max - 1
    for (let step = 1; step <= stepCount; step++) {
      if (step > 1) await sleep(16)
      range.value = period - Math.abs(step % (2 * period) - period)
      range.dispatchEvent(new Event("input"))
    }
    return range.ariaValueText
  },

  getServerState(setting) {
    const {data} = listViews().find((view) => view.model.data?.values?.[setting]).model
    return [data.acknowledged_id, data.values[setting]]
  },

  findElement: (selector, text) => [document, ...listViews().map((view) => view.shadow_el)]
    .flatMap((root) => [...root?.querySelectorAll(selector) ?? []])
    .find((element) => element.textContent.includes(text)),

  getQuery: () => listViews().find((view) => view.model.data?.query).model.data.query,

  // Whether the server has selected the tab `value`, and each of its plots has a view.
  isTabRendered(value) {
    const views = listViews()
    const isSelected = views.some(({model: {data}}) => data?.variant === "tabs" && Object.values(data.values).includes(value))
    const models = [...Bokeh.documents[0].roots()[0].references()].filter((model) => model.data_renderers)
    return isSelected && models.every((model) => views.some((view) => view.model === model && view.frame))
  },

  listClickablePlots: () => plots().filter((view) => view.model.subscribed_events.has("tap")),

  // Return the screen position at the fractions (x, y) of a plot's frame, from its lower left corner.
  locatePlotPoint(index, x, y) {
    const view = listClickablePlots()[index]
    view.el.scrollIntoView({block: "nearest"})
    const {left, top} = view.el.getBoundingClientRect(), {bbox} = view.frame
    return [left + bbox.left + x * bbox.width, top + bbox.bottom - y * bbox.height]
  },

  toScreenCoordinates([x, y]) {
    const view = plots().find((view) => view.model.subscribed_events.has("tap"))
    const {left, top} = view.el.getBoundingClientRect()
    return [left + view.frame.x_scale.compute(x), top + view.frame.y_scale.compute(y)]
  },
})
