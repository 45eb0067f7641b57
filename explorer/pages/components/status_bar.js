const LOST_MESSAGE = "The connection to the server was lost, so the controls are off. Start the server again if it has stopped, and reload."

export function render({model, el, view}) {
  let isLost = false
  el.innerHTML = `
    <div class="toast lost" role="alert"><span></span><button>Reload</button></div>
    <div class="toast error" role="alert"><span></span></div>
    <div class="toast notice" role="status"><span></span><button value="dismiss">Close</button></div>
    <div class="toast task"><span></span><progress></progress><button value="cancel">Cancel</button></div>
    <div class="toast cancelled"><span></span><button value="resume">Run again</button></div>`
  for (const button of el.querySelectorAll("button[value]")) button.onclick = () => model.send_msg(button.value)
  el.querySelector(".lost button").onclick = () => location.reload()

  function updateToasts() {
    const {error, notice, task, fraction} = model
    const cancelled = model.cancelled ? "Cancelled. What is still drawn may be incomplete." : ""
    const texts = isLost ? {lost: LOST_MESSAGE} : {error, notice, task, cancelled}
    for (const toast of el.children) {
      const text = texts[toast.classList[1]] ?? ""
      toast.hidden = !text
      toast.firstChild.textContent = text
    }
    const progressBar = el.querySelector("progress")
    if (fraction < 0) progressBar.removeAttribute("value")
    else progressBar.value = fraction
  }

  // Browsers limit how often the URL may change.
  let timer
  function updateUrl() {
    clearTimeout(timer)
    if (model.query) timer = setTimeout(() => history.replaceState(null, "", `?${model.query}`), 150)
  }

  // A change may have been in transit, so no result is known to match the controls.
  onConnectionLost(view, () => {
    isLost = true
    updateToasts()
    for (const {container, model: {document, data}} of view.owner.all_views()) {
      if (!container || !data || container === el || document !== view.model.document) continue
      if (["current", "partial", "pending"].includes(container.dataset.state)) container.dataset.state = "lost"
      for (const input of container.querySelectorAll(":is(input, select, textarea, button):not(header *)")) input.disabled = true
    }
  })
  model.on(["revision", "cancelled", "error"], announceChange)
  model.on(["error", "notice", "task", "fraction", "cancelled"], updateToasts)
  model.on("query", updateUrl)
  updateToasts()
  updateUrl()
}
