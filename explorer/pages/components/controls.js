const ACK_TIMEOUT_MS = 300 // send a buffered change after this, even with no acknowledgment
const PLAYER_INTERVAL_MS = 800

function formatNumber(text) {
  const number = Number(text)
  if (Number.isNaN(number)) return ""
  return number !== 0 && Math.abs(number) < 1e-3 ? number.toExponential() : `${number}`
}

// Each create* function returns [elements, showValue], and calls sendValue on user input.
function createSlider({label, values}, sendValue) {
  const range = createElement("input", {type: "range", max: values.length - 1, ariaLabel: label})
  const input = createElement("input", {className: "value", ariaLabel: `${label}, as a number`, tabIndex: -1})
  const showNumber = (text) => {
    input.value = range.ariaValueText = formatNumber(text)
    range.style.setProperty("--fill", `${100 * range.value / Math.max(range.max, 1)}%`)
  }
  range.oninput = () => {
    showNumber(values[range.value])
    sendValue(values[range.value])
  }
  input.onchange = () => sendValue(input.value)
  return [[createElement("span", {}, label), input, range], (text) => {
    const distances = values.map((value) => Math.abs(value - Number(text)))
    range.value = distances.indexOf(Math.min(...distances))
    showNumber(text)
  }]
}

function createPlayer(spec, sendValue, playback) {
  // The maximum is sent as null, so that the player stays at the end when a run gets longer.
  const max = spec.values.at(-1)
  const [[label, input, range], showValue] = createSlider(spec, (value) => sendValue(value >= max ? null : value))
  const isAtEnd = () => Number(range.value) >= Number(range.max)
  const stepForward = () => {
    range.value = isAtEnd() ? 0 : Number(range.value) + 1
    range.oninput()
  }
  const setPlaying = (isPlaying) => {
    clearInterval(playback.timer)
    playback.timer = isPlaying && setInterval(() => {
      if (!isAtEnd()) stepForward()
      if (isAtEnd()) setPlaying(false)
    }, PLAYER_INTERVAL_MS)
    playButton.textContent = isPlaying ? "Pause" : "Play"
  }
  const playButton = createElement("button", {className: "primary", onclick() {
    if (!playback.timer && isAtEnd()) stepForward()
    setPlaying(!playback.timer)
  }})
  const stepButton = createElement("button", {onclick() {
    setPlaying(false)
    stepForward()
  }}, "Step")
  setPlaying(Boolean(playback.timer))
  return [[playButton, stepButton, label, input, range], (text) => showValue(Math.min(JSON.parse(text) ?? max, max))]
}

function createSelect({label, options}, sendValue) {
  const select = createElement("select", {ariaLabel: label}, ...options.map(([value, text]) => new Option(text, value)))
  select.onchange = () => sendValue(select.value)
  return [[createElement("span", {}, label), select], (text) => { select.value = text }]
}

function createTabs({options}, sendValue) {
  const showValue = (text) => {
    for (const button of buttons) button.ariaSelected = button.value === text
  }
  const buttons = options.map(([value, text]) => createElement("button", {role: "tab", value, onclick() {
    showValue(value)
    sendValue(value)
  }}, text))
  return [[createElement("div", {role: "tablist"}, ...buttons)], showValue]
}

function createMultiselect({label, options}, sendValue) {
  const inputs = options.map(([value]) => createElement("input", {type: "checkbox", value, onchange() {
    sendValue(JSON.stringify(inputs.filter((input) => input.checked).map((input) => input.value)))
  }}))
  const group = createElement("div", {role: "group", ariaLabel: label},
    ...inputs.map((input, index) => createElement("label", {}, input, options[index][1])))
  return [[createElement("span", {}, label), group], (text) => {
    const selected = (JSON.parse(text) ?? []).map(String)
    for (const input of inputs) input.checked = selected.includes(input.value)
  }]
}

function createCheckbox({label}, sendValue) {
  const input = createElement("input", {type: "checkbox", onchange: () => sendValue(input.checked)})
  return [[createElement("label", {}, input, label)], (text) => { input.checked = text === "true" }]
}

function createTextInput({label}, sendValue) {
  const input = createElement("input", {ariaLabel: label, onchange: () => sendValue(input.value)})
  input.onpaste = (event) => { // the browser would join the cells of a spreadsheet's column with spaces
    const cells = event.clipboardData.getData("text").split(/[\r\n\t]+/).filter((cell) => cell.trim())
    if (cells.length < 2) return
    event.preventDefault()
    input.setRangeText(cells.join(", "), input.selectionStart, input.selectionEnd, "end")
    sendValue(input.value)
  }
  return [[createElement("span", {}, label), input], (text) => { input.value = text }]
}

const CONTROL_FACTORIES = {
  slider: createSlider, player: createPlayer, select: createSelect, tabs: createTabs,
  multiselect: createMultiselect, checkbox: createCheckbox, text: createTextInput,
  button: ({label}, sendValue) => [[createElement("button", {onclick: () => sendValue(true)}, label)], () => {}],
}

export function render({model, el, view}) {
  let bufferedChanges = {}, sentId = model.acknowledged_id, ackTimer = null, rows = new Map()
  const playback = {}

  function flushChanges() {
    clearTimeout(ackTimer)
    ackTimer = null
    if (Object.keys(bufferedChanges).length === 0) return
    model.send_msg({changes: bufferedChanges, id: ++sentId})
    announceChange()
    el.dataset.pending = true
    bufferedChanges = {}
    ackTimer = setTimeout(flushChanges, ACK_TIMEOUT_MS)
  }

  function createRow(spec) {
    const sendValue = (value) => {
      bufferedChanges[spec.name] = `${value}`
      if (ackTimer === null) flushChanges()
    }
    const kind = {tabs: "select", player: "slider"}[model.variant] === spec.kind ? model.variant : spec.kind
    const [elements, showValue] = CONTROL_FACTORIES[kind](spec, sendValue, playback)
    const element = createElement("div", {className: `control ${kind}`}, ...elements)
    element.dataset.setting = spec.name
    const showHelp = () => spec.doc && dispatchEvent(new CustomEvent("explorer:help", {detail: spec}))
    element.addEventListener("pointerenter", showHelp)
    element.addEventListener("focusin", showHelp)
    if (spec.name in model.values) showValue(model.values[spec.name])
    return {element, showValue}
  }

  // While a change is pending, the server's values are older than those of the inputs.
  function updateValues() {
    if (model.acknowledged_id < sentId || Object.keys(bufferedChanges).length > 0) return
    delete el.dataset.pending
    for (const {element, showValue} of rows.values()) {
      const text = model.values[element.dataset.setting]
      if (text !== undefined) showValue(text)
    }
  }

  // An unchanged row stays in the DOM, so that it keeps the focus and a drag continues.
  function updateRows() {
    const oldRows = rows
    rows = new Map(model.specs.map((spec) => {
      const key = JSON.stringify(spec)
      return [key, oldRows.get(key) ?? createRow(spec)]
    }))
    for (const [key, {element}] of oldRows) if (!rows.has(key)) element.remove()
    Array.from(rows.values()).forEach(({element}, index) => {
      if (list.children[index] !== element) list.insertBefore(element, list.children[index] ?? null)
    })
    group.hidden = rows.size === 0
  }

  const list = createElement("div", {className: `list ${model.variant}`})
  const summary = createElement("summary", {}, model.title)
  const group = model.title ? createElement("details", {open: !model.collapsed}, summary, list) : list
  el.append(group)
  model.on("specs", updateRows)
  model.on("values", updateValues)
  model.on("acknowledged_id", () => {
    if (model.acknowledged_id >= sentId) flushChanges()
    updateValues()
  })
  onConnectionLost(view, () => {
    bufferedChanges = {}
    clearInterval(playback.timer)
  })
  model.on("remove", () => clearInterval(playback.timer))
  updateRows()
}
