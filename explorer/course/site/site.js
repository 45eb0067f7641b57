// Shows the precomputed state of `lessonData` that the controls of each figure select.

const MIN_LEGEND_ROW_PIXELS = 450

class StaticFigure {
  constructor(element) {
    this.element = element
    this.states = lessonData.states[element.dataset.cell]
    this.controls = [...element.querySelectorAll("input, select")]
    this.views = []
    this.isDrawing = false
    element.addEventListener("input", ({target}) => this.handleInput(target))
    this.drawSelectedState()
  }

  getSelectedKey() {
    return this.controls.map((control) => control.value).join()
  }

  handleInput(movedControl) {
    // Unless every combination was computed, only one control can differ from its initial value.
    if (!(this.getSelectedKey() in this.states)) {
      for (const control of this.controls) {
        if (control !== movedControl) control.value = control.dataset.initial
      }
    }
    for (const slider of this.controls.filter((control) => control.dataset.texts)) {
      const text = JSON.parse(slider.dataset.texts)[slider.value]
      slider.previousElementSibling.textContent = slider.ariaValueText = text
    }
    this.drawSelectedState()
  }

  // A drag skips the states that it passes while one is being drawn.
  async drawSelectedState() {
    if (this.isDrawing) return
    this.isDrawing = true
    try {
      while (this.element.dataset.state !== this.getSelectedKey()) {
        await this.drawState(this.getSelectedKey())
      }
    } finally {
      this.isDrawing = false
    }
  }

  async drawState(key) {
    const next = Object.assign(document.createElement("div"), {className: "state pending", innerHTML: this.states[key]})
    this.element.append(next)
    const views = await Promise.all([...next.querySelectorAll("[data-plot]")].map(embedPlot))
    this.element.querySelector(".state").remove()
    next.className = "state"
    for (const view of this.views) removePlot(view)
    this.views = views
    this.element.dataset.state = key
  }
}

async function embedPlot(element) {
  const [view] = await Bokeh.embed.embed_item(JSON.parse(lessonData.plots[element.dataset.plot]), element)
  if (element.clientWidth < MIN_LEGEND_ROW_PIXELS) {
    for (const model of view.model.references()) if (model.type === "Legend") model.orientation = "vertical"
  }
  await view.ready
  return view
}

function removePlot(view) {
  const plotDocument = view.model.document
  plotDocument.clear()
  Bokeh.documents.splice(Bokeh.documents.indexOf(plotDocument), 1)
}

Bokeh.set_log_level("warn")
for (const element of document.querySelectorAll("figure[data-cell]")) new StaticFigure(element)
