const REVOKE_DELAY_MS = 60_000

export function render({model, el, view}) {
  const alert = createElement("div", {className: "note bad", role: "alert", hidden: true})
  const hideAlert = () => { alert.hidden = true }
  model.on("error", () => Object.assign(alert, {hidden: !model.error, textContent: model.error}))
  addEventListener("explorer:change", hideAlert)
  model.on("remove", () => removeEventListener("explorer:change", hideAlert))
  onConnectionLost(view, () => model.widget.setv({label: model.idle_label, disabled: true}, {sync: false}))
  // FileDownload listens on an <a> inside its <button>, which a key press does not reach.
  el.addEventListener("click", (event) => {
    const [target] = event.composedPath()
    if (target.localName === "button") target.querySelector("a").click()
  })
  // A large file arrives in chunks, of which the last has the filename.
  const chunksById = new Map()
  model.on("msg:custom", ({id, chunk, filename}) => {
    const chunks = chunksById.get(id) ?? []
    const text = atob(chunk), bytes = new Uint8Array(text.length)
    for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index)
    chunks.push(bytes)
    chunksById.set(id, chunks)
    if (!filename) return
    chunksById.delete(id)
    const href = URL.createObjectURL(new Blob(chunks))
    createElement("a", {href, download: filename}).click()
    setTimeout(() => URL.revokeObjectURL(href), REVOKE_DELAY_MS)
  })
  el.append(model.get_child("widget"), alert)
}
