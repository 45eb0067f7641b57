export function render({model, el}) {
  const label = createElement("b")
  const doc = createElement("span", {}, "Touch a control to read what it does.")
  const showHelp = ({detail}) => {
    label.textContent = `${detail.label}. `
    doc.textContent = detail.doc
  }
  addEventListener("explorer:help", showHelp)
  model.on("remove", () => removeEventListener("explorer:help", showHelp))
  el.append(label, doc)
}
