const COLUMN_HEADERS = ["Variable", "From", "To", "Log", "Only these values"]
const LOG_COLUMN = 3, CHOICES_COLUMN = 4
const HELP = {
  [LOG_COLUMN]: "Search and plot on a logarithmic axis: for a variable whose ratios matter, such as a dose or a contrast.",
  [CHOICES_COLUMN]: "The settings that your apparatus has, such as 1, 2, 4. They replace the range. If empty, any value may be asked.",
}

export function render({model, el}) {
  let rows = []
  const sendRows = () => model.send_msg(rows)

  function applyEdit(edit) {
    edit()
    renderRows()
    sendRows()
  }

  function createCell(row, index, column) {
    const property = column === LOG_COLUMN ? "checked" : "value"
    const input = createElement("input", {
      type: column === LOG_COLUMN ? "checkbox" : "text",
      [property]: row[column],
      placeholder: column === CHOICES_COLUMN ? "any" : "",
      ariaLabel: `${COLUMN_HEADERS[column]} ${index + 1}`,
      onchange() {
        row[column] = input[property]
        updateDisabled()
        sendRows()
      },
    })
    const detail = {label: COLUMN_HEADERS[column], doc: HELP[column]}
    for (const type of ["pointerenter", "focusin"])
      input.addEventListener(type, () => detail.doc && dispatchEvent(new CustomEvent("explorer:help", {detail})))
    return input
  }

  function updateDisabled() {
    rows.forEach((row, index) => {
      for (const header of ["From", "To"])
        el.querySelector(`[aria-label="${header} ${index + 1}"]`).disabled = row[CHOICES_COLUMN].trim() !== ""
    })
  }

  function renderRows() {
    const cells = rows.flatMap((row, index) => [
      ...row.map((_, column) => createCell(row, index, column)),
      createElement("button", {
        ariaLabel: `Remove variable ${index + 1}`,
        disabled: rows.length === 1,
        onclick: () => applyEdit(() => rows.splice(index, 1)),
      }, "×"),
    ])
    const addButton = createElement("button", {className: "add-button", disabled: rows.length >= model.max_row_count, onclick() {
      let number = rows.length + 1
      while (rows.some(([name]) => name === `variable ${number}`)) number++
      applyEdit(() => rows.push([`variable ${number}`, "0", "1", false, ""]))
      el.querySelector(`[aria-label="Variable ${rows.length}"]`).select()
    }}, "Add a variable")
    el.replaceChildren(...[...COLUMN_HEADERS, ""].map((header) => createElement("small", {}, header)), ...cells, addButton)
    updateDisabled()
  }

  function loadRows() {
    rows = model.rows.map((row) => row.map((value, column) => column === LOG_COLUMN ? Boolean(value) : `${value}`))
    renderRows()
  }

  model.on("revision", loadRows)
  loadRows()
}
