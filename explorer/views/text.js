export function render({model, el}) {
  function update() {
    el.dataset.state = model.state
    el.innerHTML = ["failed", "cancelled"].includes(model.state) ? "" : model.html
  }
  model.on(["html", "state"], update)
  update()
}
