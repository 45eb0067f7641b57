// biome-ignore-all lint/correctness/noUnusedVariables: this file precedes the script of every Block
function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties)
  element.append(...children)
  return element
}

// Bokeh cannot remove a document's callback, so the callback holds `view` weakly.
function onConnectionLost(view, callback) {
  view.handleConnectionLost = callback
  view.model.document?.on_event("connection_lost", callConnectionHandler.bind(null, new WeakRef(view)))
}

function callConnectionHandler(viewReference) {
  viewReference.deref()?.handleConnectionLost()
}

// Tell other components that a setting or a result has changed.
function announceChange() {
  dispatchEvent(new Event("explorer:change"))
}

