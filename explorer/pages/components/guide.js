export function render({model, el}) {
  const createButton = (text, getStep) => createElement("button", {onclick: () => model.send_msg(getStep())}, text)
  const start = createButton("Guided run", () => 1)
  const back = createButton("Back", () => model.step - 1)
  const next = createButton("Next", () => (model.step + 1) % (model.step_count + 1))
  const skip = createButton("Skip", () => 0)
  next.className = "primary"
  start.title = "Resets every control to its default"

  function updateButtons() {
    start.hidden = model.step > 0
    back.hidden = next.hidden = skip.hidden = model.step === 0
    back.disabled = model.step === 1
    next.textContent = model.step === model.step_count ? "Done" : "Next"
  }

  el.style.cssText = "display: flex; justify-content: end; gap: 6px"
  el.append(start, back, next, skip)
  model.on("step", updateButtons)
  updateButtons()
}
