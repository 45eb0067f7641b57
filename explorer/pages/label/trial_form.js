const ACK_TIMEOUT_MS = 4000
const DOUBLE_PRESS_MS = 500 // an action that is repeated within this interval counts once
const REACTION_MS = 200 // a press this soon after a trial appears is no response to it
const TYPING_PAUSE_MS = 700 // a digit after such a pause may be meant as an outcome's key
const MEDIUM_LENGTH = 18, LONG_LENGTH = 40 // of a cell that takes two columns, or a whole line
const MAX_INLINE_CELLS = 6
const RESEND_MESSAGE = "This browser keeps the answer, and sends it again when you reload the page."
const TIMEOUT_MESSAGE = `Not saved yet: the server has not answered. ${RESEND_MESSAGE}`

// The id is per tab. It survives a reload, and a new tab inherits that of a closed one.
function claimLabelerId(experiment) {
  const idKey = `explorer:labeler:${experiment}`, closedKey = `explorer:closed-labelers:${experiment}`
  const readClosedIds = () => JSON.parse(localStorage.getItem(closedKey) ?? "[]")
  const generateId = () => [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => byte.toString(16).padStart(2, "0")).join("")
  const id = sessionStorage.getItem(idKey) ?? readClosedIds().at(-1) ?? generateId()
  const markClosed = (isClosed) => localStorage.setItem(
    closedKey, JSON.stringify([...readClosedIds().filter((other) => other !== id), ...isClosed ? [id] : []]))
  sessionStorage.setItem(idKey, id)
  markClosed(false)
  window.addEventListener("pagehide", () => markClosed(true))
  window.addEventListener("pageshow", () => markClosed(false))
  return id
}

export function render({model, el, view}) {
  const labeler = claimLabelerId(model.experiment)
  const outboxPrefix = `explorer:unsaved:${model.experiment}:`
  const unsavedMessages = Object.keys(localStorage).filter((key) => key.startsWith(outboxPrefix))
    .map((key) => JSON.parse(localStorage.getItem(key)))
  const title = createElement("h3")
  const fields = createElement("div", {className: "fields"})
  const buttons = createElement("div", {className: "buttons"})
  const body = createElement("div", {className: "form-body"}, fields, buttons)
  const search = createElement("input", {className: "search", ariaLabel: "Find an outcome", placeholder: "Type part of an outcome, or skip or undo, and press Enter"})
  let matches = [], matchIndex = 0
  const statusLine = createElement("p", {role: "status"})
  let lastMessage = null, hasTimedOut = false, ackTimer = null, renderedContent = {}
  let lastButton = null, repeatDeadline = 0, repeatTimer = null, lastInputTime = 0, strayKey = null, warning = "", isEditing = false
  const getOutboxKey = (message) => outboxPrefix + message.trial + (message.labeler ? `:${message.labeler}` : "")

  const isAckPending = () => lastMessage !== null && model.ack.id !== lastMessage.id
  const isBusy = () => isAckPending() || !model.is_current

  // An answer stays in localStorage until the server acknowledges it. Resending is idempotent.
  function sendMessage(message) {
    hasTimedOut = false
    warning = ""
    lastMessage = {...message, id: Math.random()}
    if (message.kind === "answer") localStorage.setItem(getOutboxKey(message), JSON.stringify(message))
    ackTimer = setTimeout(() => {
      hasTimedOut = true
      renderStatus()
    }, ACK_TIMEOUT_MS)
    model.send_msg(lastMessage)
    renderStatus()
  }

  // A save can succeed and still be reported as failed, if the worker is killed right after it.
  function isLastAnswerRecorded() {
    const {lastAnswer} = model.content
    return lastMessage?.kind === "answer" && lastMessage.labeler === labeler &&
      lastAnswer?.trial === lastMessage.trial && lastAnswer.label === lastMessage.label
  }

  // Sending a recorded answer again would reverse a later undo or correction.
  function removeSettledAnswer() {
    if (lastMessage?.kind !== "answer" || isAckPending()) return
    if (!model.ack.canRetry || isLastAnswerRecorded()) localStorage.removeItem(getOutboxKey(lastMessage))
  }

  function getAckError() {
    if (!lastMessage || isAckPending()) return ""
    const {error, canRetry} = model.ack
    if (!canRetry || lastMessage.kind !== "answer") return error
    if (isLastAnswerRecorded()) return ""
    return `The answer to trial ${lastMessage.trial} may not be saved. ${RESEND_MESSAGE} ${error}`
  }

  // The message's keys persist in localStorage across releases. `at` holds the settings on screen.
  function sendAnswer(label) {
    const values = [...fields.querySelectorAll("input")].map((input) => input.value)
    sendMessage({kind: "answer", trial: model.content.trial, label, at: values.length ? values : null, labeler})
  }

  // The outcomes' keys are digits, so one that is pressed before Enter ends up in a setting.
  function handleInput({target, data}) {
    const isPaused = performance.now() - lastInputTime > TYPING_PAUSE_MS
    const isAppended = data?.length === 1 && target.value.length > 1 && target.value.endsWith(data)
    strayKey = isAppended ? {input: target, key: data, isSuspect: true, isPaused: isPaused || (strayKey?.isPaused && strayKey.key === data)} : null
    lastInputTime = performance.now()
  }

  function confirmAnswer(label, key) {
    if (strayKey?.key !== key || !strayKey.isSuspect) return sendAnswer(label)
    const {input} = strayKey
    strayKey = null
    warning = `Not recorded yet: ${input.value} ends with ${key}, the key of “${label}”. Check that setting, and answer again.`
    renderStatus()
  }

  function ignoreRepeatsFor(milliseconds) {
    repeatDeadline = Math.max(repeatDeadline, performance.now() + milliseconds)
    clearTimeout(repeatTimer)
    repeatTimer = setTimeout(() => {
      repeatTimer = null
      renderStatus()
    }, repeatDeadline - performance.now())
  }

  function createButton(key, text, action, color = "") {
    const button = createElement("button", {className: color && "outcome", onclick() {
      if (isBusy() || (button === lastButton && repeatTimer) || button.isUnavailable) return
      lastButton = button
      search.value = ""
      filterButtons()
      ignoreRepeatsFor(DOUBLE_PRESS_MS)
      action()
    }}, ...key ? [createElement("kbd", {ariaHidden: true}, key)] : [], createElement("span", {}, text))
    button.dataset.key = key ?? ""
    button.dataset.text = text.toLowerCase()
    button.ariaKeyShortcuts = key ?? null
    button.style.setProperty("--outcome-color", color)
    return button
  }

  const skipButton = createButton("S", "Skip", () => sendAnswer("skip"))
  const undoButton = createButton("U", "Undo", () => sendMessage({kind: "undo", trial: model.content.lastAnswer.trial}))
  const takeOverButton = createButton(null, "Take one over", () => sendMessage({kind: "take_over"}))
  skipButton.title = "The trial failed, or cannot be run. It costs nothing."

  function createField([name, value], isEditable) {
    const isLong = value.length > LONG_LENGTH || value.includes("\n")
    const element = isEditable ? createElement("input", {defaultValue: value, inputMode: "decimal"})
      : createElement(isLong ? "span" : "b", {dir: "auto"}, value)
    const className = isLong ? "long" : value.length > MEDIUM_LENGTH ? "medium" : ""
    return createElement("label", {className}, createElement("small", {}, name), element)
  }

  // Enter presses the best match: the whole name, then its start, then any part of it.
  function filterButtons() {
    const query = search.value.trim().toLowerCase()
    const getRank = ({dataset: {text}}) => [text === query, text.startsWith(query), text.includes(query)].indexOf(true)
    const outcomeButtons = [...buttons.querySelectorAll(".outcome")]
    for (const button of outcomeButtons) button.hidden = getRank(button) < 0
    const actions = [skipButton, undoButton].filter((button) => getRank(button) === 0)
    matches = query ? [...outcomeButtons.filter((button) => !button.hidden), ...actions] : []
    matches.sort((a, b) => getRank(a) - getRank(b))
    selectMatch(0)
  }

  function selectMatch(index) {
    matchIndex = (index + matches.length) % matches.length
    for (const button of buttons.querySelectorAll("button")) button.classList.toggle("selected", button === matches[matchIndex])
  }

  function handleSearchKeyDown(event) {
    const step = {ArrowDown: 1, ArrowUp: -1}[event.key]
    if (step) selectMatch(matchIndex + step)
    else if (event.key !== "Enter" || event.isComposing) return
    else if (!event.repeat) matches[matchIndex]?.onclick()
    event.stopPropagation()
    event.preventDefault()
  }

  // Unchanged elements are kept, which preserves the focus and any edits.
  function renderContent() {
    const {trial, isRow, details = [], values = [], outcomes = [], prompt, hasSearch} = model.content
    if (`${outcomes}` !== `${renderedContent.outcomes}`) {
      const outcomeButtons = outcomes.map(([name, color, key]) => createButton(key, name, () => confirmAnswer(name, key), color))
      buttons.replaceChildren(...hasSearch ? [search] : [], ...outcomeButtons, skipButton, undoButton, takeOverButton)
    }
    if (trial !== renderedContent.trial) {
      if (lastButton) ignoreRepeatsFor(REACTION_MS)
      if (isEditing) el.focus()
      strayKey = null
      fields.replaceChildren(
        ...details.map((entry) => createField(entry, false)), ...values.map((entry) => createField(entry, !isRow)))
      fields.scrollTop = 0
      if (hasSearch || details.length > MAX_INLINE_CELLS || fields.querySelector(".long")) body.classList.add("stacked")
    }
    title.replaceChildren(...trial ? [createElement("b", {}, `Trial ${trial}:`), ` ${prompt}`] : [prompt ?? ""])
    el.dataset.trial = trial ?? ""
    renderedContent = model.content
    renderStatus()
  }

  function renderStatus() {
    const {trial, lastAnswer, canTakeOver} = model.content
    takeOverButton.style.display = canTakeOver ? "" : "none"
    buttons.classList.toggle("editing", isEditing)
    for (const button of buttons.querySelectorAll("button")) {
      button.isUnavailable = button === undoButton ? !lastAnswer : !trial && button !== takeOverButton
      button.ariaDisabled = button.isUnavailable || isBusy()
    }
    el.ariaBusy = isBusy() || repeatTimer !== null
    const error = warning || getAckError()
    statusLine.className = (isAckPending() && hasTimedOut) || error ? "bad" : !isBusy() && !isEditing && lastAnswer ? "good" : ""
    if (isBusy() && lastMessage?.kind === "open") statusLine.textContent = "Finding your trial…"
    else if (isAckPending()) statusLine.textContent = hasTimedOut ? TIMEOUT_MESSAGE : "Saving…"
    else if (error) statusLine.textContent = error
    else if (isBusy()) statusLine.textContent = "Saved. Choosing the next trial…"
    else if (isEditing) statusLine.textContent = "Digits go into the setting. Press Enter, and then an outcome’s key."
    else statusLine.textContent = lastAnswer ? `Saved. Your latest answer is “${lastAnswer.label}”, for trial ${lastAnswer.trial}.` : `Click an outcome, or ${model.is_served ? "" : "click this box and "}${model.content.hasSearch ? "type its name" : "press its key"}.`
  }

  function handleKeyDown(event) {
    const [target] = event.composedPath()
    if (isEditing && event.key === "Enter") {
      if (strayKey) strayKey.isSuspect = strayKey.isPaused
      event.stopPropagation()
      return el.focus()
    }
    const isTyping = target.isContentEditable || target.matches?.("select, textarea, input:not([type=range], [type=checkbox])")
    const isShortcut = event.ctrlKey || event.metaKey || event.altKey
    if (model.content.hasSearch) {
      if (!isTyping && !isShortcut && /^\S$/u.test(event.key)) search.focus() // it receives this key
      return
    }
    const button = [...buttons.children].find(({dataset}) => dataset.key && dataset.key === event.key?.toUpperCase())
    if (!button || isTyping || isShortcut) return
    event.stopPropagation() // JupyterLab has shortcuts for the same keys
    event.preventDefault()
    if (!event.repeat) button.onclick()
  }

  // In a notebook, or next to another form, a key counts only while this form has the focus.
  function handleDocumentKeyDown(event) {
    if (model.is_served && window.explorerTrialFormCount === 1) handleKeyDown(event)
  }

  // Another tab may have modified the experiment while this one was hidden.
  const handleVisibilityChange = () => document.hidden || model.send_msg({kind: "reload"})

  model.on("content", () => {
    if (model.ack.canRetry) removeSettledAnswer()
    renderContent()
  })
  model.on("is_current", renderStatus)
  model.on("ack", () => {
    if (lastMessage && !isAckPending()) {
      clearTimeout(ackTimer)
      removeSettledAnswer()
      if (unsavedMessages.length) sendMessage(unsavedMessages.shift())
    }
    renderStatus()
  })
  fields.oninput = handleInput
  search.oninput = filterButtons
  search.onkeydown = handleSearchKeyDown
  for (const type of ["focusin", "focusout"]) {
    fields.addEventListener(type, () => {
      isEditing = type === "focusin"
      renderStatus()
    })
  }
  el.addEventListener("keydown", handleKeyDown)
  document.addEventListener("keydown", handleDocumentKeyDown)
  document.addEventListener("visibilitychange", handleVisibilityChange)
  window.explorerTrialFormCount = (window.explorerTrialFormCount ?? 0) + 1
  model.on("remove", () => {
    window.explorerTrialFormCount -= 1
    document.removeEventListener("keydown", handleDocumentKeyDown)
    document.removeEventListener("visibilitychange", handleVisibilityChange)
  })
  // The status bar disables every control, but an answer can still be kept in localStorage.
  onConnectionLost(view, () => setTimeout(() => {
    for (const control of el.querySelectorAll("input, button")) control.disabled = false
  }))
  el.tabIndex = 0
  el.append(title, body, statusLine)
  renderContent()
  sendMessage({kind: "open", labeler})
}
