export function render({model, el}) {
  const onclick = () => model.send_msg("start")
  el.append(createElement("button", {className: "primary", onclick}, "Start the experiment"))
}
