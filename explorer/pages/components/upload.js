const CHUNK_BYTES = 2 ** 21 // a chunk must fit in a websocket message, which Jupyter limits to 10 MB

export function render({model, el}) {
  const input = createElement("input", {type: "file", ariaLabel: model.label})
  const hint = createElement("span", {className: "note muted"})
  const showStatus = () => { hint.textContent = model.status || "Click, or drop a file here" }

  async function sendFile(file) {
    const {name, size} = file
    hint.textContent = `Sending ${name}…`
    try {
      // The server refuses an oversized file by its size, so its content is not sent.
      const end = size > model.max_bytes ? 0 : size
      for (let offset = 0; offset === 0 || offset < end; offset += CHUNK_BYTES) {
        const chunk = await file.slice(offset, Math.min(offset + CHUNK_BYTES, end)).arrayBuffer()
        model.send_msg({name, size, offset, chunk})
      }
    } catch {
      model.send_msg({name, unreadable: true})
    }
    showStatus()
  }

  // Files are sent one at a time, so that their chunks do not interleave.
  let queue = Promise.resolve()
  input.onchange = () => {
    for (const file of input.files) queue = queue.then(() => sendFile(file))
    input.value = "" // so that choosing the same file again is a change
  }
  el.append(createElement("b", {}, `↑ ${model.label}`), hint, input)
  model.on("status", showStatus)
  model.on("status", announceChange)
  showStatus()
}
