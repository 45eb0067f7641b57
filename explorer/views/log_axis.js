// biome-ignore-all lint/correctness/noUnusedVariables: set_log_ticks appends the calls
function computeTicks({start, end}) {
  const [low, high] = [start, end].map(Math.log10), ticks = []
  const mantissas = high - low > 2.5 ? [1] : high - low > 1.5 ? [1, 3] : [1, 2, 5]
  for (let exponent = Math.floor(low); exponent <= high; exponent += Math.ceil((high - low) / 6))
    ticks.push(...mantissas.map((mantissa) => Number(`${mantissa}e${exponent}`)))
  return ticks.filter((tick) => start <= tick && tick <= end)
}

function formatTick(tick) {
  if (tick >= 1e-3 && tick < 1e9) return tick >= 1e6 ? `${tick / 1e6}M` : tick >= 1e4 ? `${tick / 1e3}k` : `${tick}`
  const [mantissa, exponent] = tick.toExponential(0).replace("+", "").split("e")
  const superscript = exponent.replace(/./g, (character) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[character] ?? "⁻")
  return mantissa === "1" ? `10${superscript}` : `${mantissa}×10${superscript}`
}
