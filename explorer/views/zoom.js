// biome-ignore-all lint/correctness/noUnusedVariables: this file precedes card.js
const MIN_WINDOW_WIDTH = 1e-4
const WHEEL_PIXELS_PER_DOUBLING = 250
const PAN_KEYS = {ArrowLeft: [-0.2, 0], ArrowRight: [0.2, 0], ArrowUp: [0, 0.2], ArrowDown: [0, -0.2]}

// Zooms and pans a card's plot in the browser alone. Bokeh's tools would add models to every plot,
// send each step to Python, and reset to the first axis limits instead of the latest.
class PlotZoom {
  constructor(cardView, element, onChange) {
    Object.assign(this, {cardView, onChange, axes: null, isUpdating: false})
    element.addEventListener("wheel", (event) => this.handleWheel(event), {passive: false})
    element.addEventListener("pointerdown", (event) => this.handlePointerDown(event))
    element.addEventListener("keydown", (event) => {
      if (!(this.axes && event.shiftKey && PAN_KEYS[event.key])) return
      this.pan(PAN_KEYS[event.key])
      event.preventDefault()
      event.stopPropagation()
    })
  }

  findPlot() {
    const isInCard = (view) => view && (view === this.cardView || isInCard(view.parent))
    return [...this.cardView.owner.all_views()].find((view) => view.frame && view.repainted && isInCard(view))
  }

  // Return the pointer's position as fractions of the frame, from its lower left corner.
  locatePointer({clientX, clientY}) {
    const plot = this.axes ? this.plot : this.findPlot()
    if (!plot) return [NaN, NaN]
    const {left, top} = plot.el.getBoundingClientRect(), {bbox} = plot.frame
    return [(clientX - left - bbox.left) / bbox.width, (bbox.bottom - clientY + top) / bbox.height]
  }

  handleWheel(event) {
    if (!(event.ctrlKey || event.metaKey)) return // a pinch on a trackpad also sets ctrlKey
    const center = this.locatePointer(event)
    if (!center.every(isFraction)) return
    event.preventDefault()
    this.scale(2 ** (-event.deltaY * (event.deltaMode ? 30 : 1) / WHEEL_PIXELS_PER_DOUBLING), center)
  }

  handlePointerDown(start) {
    const [target] = start.composedPath()
    if (!this.axes || start.button || target.closest("button, .plot-menu")) return
    if (this.plot.model.toolbar.gestures.pan.active && !(start.ctrlKey || start.metaKey)) return // the plot's own drag
    let previous = this.locatePointer(start), hasMoved = false
    if (!previous.every(isFraction)) return
    const drag = new AbortController(), options = {signal: drag.signal}
    addEventListener("pointermove", (event) => {
      if (!event.isTrusted || (!hasMoved && Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) < 5)) return
      // Otherwise Bokeh reports the end of a drag that began slowly as a long press, which is a click.
      if (!hasMoved) target.dispatchEvent(new PointerEvent("pointercancel", {pointerId: start.pointerId, isPrimary: true}))
      const position = this.locatePointer(event)
      this.pan(previous.map((fraction, index) => fraction - position[index]))
      previous = position
      hasMoved = true
    }, options)
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => drag.abort(), options)
  }

  // Each axis has Python's limits, and a window [offset, offset + width] in fractions of them.
  startZoom() {
    this.plot = this.findPlot()
    this.disconnectors = []
    this.axes = this.plot && ["x", "y"].map((name) => {
      const range = this.plot.model[`${name}_range`], limits = {start: range.start, end: range.end}
      for (const key of ["start", "end"]) {
        const handleChange = () => {
          if (this.isUpdating) return
          limits[key] = range[key]
          this.reset()
        }
        range.properties[key].change.connect(handleChange)
        this.disconnectors.push(() => range.properties[key].change.disconnect(handleChange))
      }
      return {range, limits, isLog: this.plot.model[`${name}_scale`].type === "LogScale", offset: 0, width: 1}
    })
    this.plot?.removed.connect(() => this.reset()) // a HoloViews plot is replaced for each result
  }

  scale(factor, center = [0.5, 0.5]) {
    if (!this.axes) this.startZoom()
    this.axes?.forEach((axis, index) => {
      const width = Math.min(Math.max(axis.width / factor, MIN_WINDOW_WIDTH), 1)
      Object.assign(axis, {offset: axis.offset + center[index] * (axis.width - width), width})
    })
    this.updateRanges()
  }

  pan(fractions) {
    this.axes?.forEach((axis, index) => { axis.offset += fractions[index] * axis.width })
    this.updateRanges()
  }

  reset() {
    if (this.axes) this.scale(0)
  }

  getLimits() {
    return this.axes?.map(({range}) => [range.start, range.end]) ?? null
  }

  updateRanges() {
    if (!this.axes) return
    const isZoomed = this.axes[0].width < 1 - 1e-9
    this.isUpdating = true
    for (const axis of this.axes) {
      const {range, limits: {start, end}, isLog, width} = axis
      const interpolate = (t) => isLog ? start * (end / start) ** t : start + t * (end - start)
      axis.offset = Math.min(Math.max(axis.offset, 0), 1 - width)
      range.setv(isZoomed ? {start: interpolate(axis.offset), end: interpolate(axis.offset + width)} : {start, end}, {sync: false})
      range.have_updated_interactively = isZoomed // suspends a range that fits the data
    }
    this.isUpdating = false
    if (!isZoomed) {
      for (const disconnect of this.disconnectors) disconnect()
      this.axes = null
      this.plot.invalidate_dataranges = true
      this.plot.request_repaint()
    }
    this.onChange(isZoomed)
  }
}

function isFraction(value) {
  return value >= 0 && value <= 1
}

