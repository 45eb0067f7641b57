export function render({model, el}) {
  el.style.setProperty("--columns", model.columns)
  el.append(...model.get_child("items"))
}
