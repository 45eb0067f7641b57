const EXPORT_TIMEOUT_MS = 60_000
const ZOOM_STEP = 2
const FILE_FORMATS = {pdf: "Save as PDF", svg: "Save as SVG", png: "Save as PNG", csv: "Save the data as CSV"}

export function render({model, el, view}) {
  const caption = createElement("figcaption")
  const menuButton = createElement("button", {className: "menu-button", title: "Save or zoom", ariaHasPopup: "menu", ariaExpanded: false}, "⋮")
  const resetButton = createElement("button", {className: "reset-button", hidden: true}, "Reset zoom")
  const notice = createElement("div", {className: "export-notice", role: "status", hidden: true})
  const zoom = new PlotZoom(view, el, (isZoomed) => { resetButton.hidden = !isZoomed })
  const pendingRequests = new Map()
  let menu

  function showNotice(text) {
    Object.assign(notice, {hidden: !text, textContent: text})
  }

  // Every view of this card receives the reply, so a request has a random ID.
  function requestFile(format) {
    const id = Math.random()
    const timer = setTimeout(() => receiveFile({id, error: "Python did not answer. Reload, or run the cell again."}), EXPORT_TIMEOUT_MS)
    pendingRequests.set(id, timer)
    showNotice("Preparing…")
    model.send_msg({id, format, limits: zoom.getLimits()})
  }

  function receiveFile({id, error, filename, content}) {
    if (!pendingRequests.has(id)) return
    clearTimeout(pendingRequests.get(id))
    pendingRequests.delete(id)
    showNotice(error ?? "")
    if (error) return
    const href = URL.createObjectURL(new Blob([Uint8Array.from(atob(content), (character) => character.charCodeAt(0))]))
    createElement("a", {href, download: filename}).click()
    setTimeout(() => URL.revokeObjectURL(href), EXPORT_TIMEOUT_MS)
  }

  function closeMenu() {
    menu.hidePopover()
    menuButton.focus()
  }

  function buildMenu() {
    const createItem = (text, onclick) => createElement("button", {role: "menuitem", tabIndex: -1, onclick}, text)
    const items = [
      ...Object.entries(FILE_FORMATS).map(([format, text]) => createItem(text, () => { closeMenu(); requestFile(format) })),
      createItem("Zoom in", () => zoom.scale(ZOOM_STEP)),
      createItem("Zoom out", () => zoom.scale(1 / ZOOM_STEP)),
      createItem("Reset zoom", () => zoom.reset()),
    ]
    const hint = createElement("small", {}, "Ctrl + scroll zooms at the pointer. Drag, or press Shift + arrows, to pan.")
    menu = createElement("div", {className: "plot-menu", role: "menu", popover: "auto"}, ...items, hint)
    menu.onkeydown = (event) => {
      const index = items.indexOf(event.target)
      const target = {ArrowDown: index + 1, ArrowUp: index - 1, Home: 0, End: -1}[event.key]
      if (["Tab", "Escape"].includes(event.key)) closeMenu()
      if (target === undefined || event.shiftKey) return
      items.at(target % items.length).focus()
      event.preventDefault()
      event.stopPropagation()
    }
    menu.ontoggle = ({newState}) => {
      menuButton.ariaExpanded = newState === "open"
      if (newState === "open") items[0].focus({preventScroll: true})
    }
    menuButton.after(menu)
    menuButton.popoverTargetElement = menu
  }

  // The menu is built on first use. The click then opens it, as the button's popover target.
  menuButton.onclick = () => {
    if (!menu) buildMenu()
    const {right, top, bottom} = menuButton.getBoundingClientRect(), isBelow = bottom < 0.6 * innerHeight
    menu.style.inset = `${isBelow ? `${bottom}px` : "auto"} ${document.documentElement.clientWidth - right}px ${isBelow ? "auto" : `${innerHeight - top}px`} auto`
    showNotice("")
  }
  resetButton.onclick = () => { zoom.reset(); menuButton.focus() }

  function updateCaption() {
    caption.innerHTML = model.caption
    menuButton.ariaLabel = `Save or zoom: ${caption.firstChild?.textContent}`
  }

  const updateState = () => { el.dataset.state = model.state }
  model.on("caption", updateCaption)
  model.on("state", updateState)
  model.on("msg:custom", receiveFile)
  updateCaption()
  updateState()
  el.append(caption, menuButton, model.get_child("body"), resetButton, notice)
}
