export function render({model, el, view}) {
  el.innerHTML = "<header><nav></nav><button></button></header><aside><div></div><footer></footer></aside><main></main>"
  const [nav, themeButton, aside, sidebar, footer, main] = el.querySelectorAll("nav, button, aside, aside > *, main")

  function updateLinks() {
    nav.replaceChildren(...model.links.map(
      ([text, href, isCurrent]) => createElement("a", {href, ariaCurrent: isCurrent ? "page" : null}, text)))
  }

  function updateTheme() {
    el.classList.toggle("dark", model.dark)
    themeButton.textContent = model.dark ? "Light" : "Dark"
    // Plots read their colors from the stylesheet when they paint.
    for (const child of view.owner.all_views()) if (child.frame) child.request_repaint()
  }

  themeButton.onclick = () => { model.dark = !model.dark }
  document.title = model.title
  // Panel's template has no viewport, so a phone would lay the page out 980 pixels wide.
  document.head.append(createElement("meta", {name: "viewport", content: "width=device-width, initial-scale=1"}))
  aside.hidden = model.sidebar.length === 0
  sidebar.append(...model.get_child("sidebar"))
  footer.append(model.get_child("footer"))
  main.append(...model.get_child("main"))
  model.on("links", updateLinks)
  model.on("dark", updateTheme)
  updateLinks()
  updateTheme()
  requestAnimationFrame(() => nav.querySelector("[aria-current]")?.scrollIntoView({block: "nearest", inline: "center"}))
}
