const STORAGE_PREFIX = "explorer:experiment:"

function buildUrl(id) {
  const query = new URLSearchParams(
    [...new URLSearchParams(location.search)].filter(([key]) => ["page", "theme"].includes(key)))
  if (id) query.set("experiment", id)
  return `?${query}`
}

export function render({model, el}) {
  function renderList() {
    const {id, ...entry} = model.current
    if (id) localStorage.setItem(STORAGE_PREFIX + id, JSON.stringify({...entry, opened: Date.now()}))
    const otherEntries = Object.keys(localStorage)
      .filter((key) => key.startsWith(STORAGE_PREFIX) && key !== STORAGE_PREFIX + id)
      .map((key) => ({id: key.slice(STORAGE_PREFIX.length), ...JSON.parse(localStorage.getItem(key))}))
      .sort((a, b) => b.opened - a.opened)
    const links = otherEntries.map((other) => createElement("a", {href: buildUrl(other.id)},
      createElement("b", {}, other.title),
      createElement("small", {}, `${other.progress} · ${new Date(other.opened).toLocaleDateString()}`)))
    if (id) links.unshift(createElement("a", {href: buildUrl("")}, createElement("b", {}, "Start another experiment")))
    el.replaceChildren(...links.length ? [createElement("h4", {}, "Your experiments"), ...links] : [])
  }

  model.on("current", renderList)
  renderList()
}
