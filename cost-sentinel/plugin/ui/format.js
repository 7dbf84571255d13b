// Turns the report's figures into text.
const PERIODS = {
  day: { key: 'daily_limit_usd', adjective: 'Daily', label: 'Today', inChip: '' },
  month: { key: 'monthly_limit_usd', adjective: 'Monthly', label: 'This month', inChip: ' this month' },
  session: { key: 'session_limit_usd', adjective: 'Session', inChip: ' top session' }
}

const dollars = options => new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD', ...options }).format
const exact = dollars({ maximumFractionDigits: 9, trailingZeroDisplay: 'stripIfInteger' })
const cents = dollars({})
const small = dollars({ maximumFractionDigits: 4 })
const compact = dollars({ notation: 'compact', maximumSignificantDigits: 3 })
const count = (n, noun) => `${n.toLocaleString('en-US')} ${noun}${n === 1 ? '' : 's'}`
const clock = ms => new Date(ms).toLocaleString(undefined, { weekday: 'short', hour: 'numeric', minute: '2-digit' })
const share = (part, whole) => (whole > 0 ? Math.min(100, (100 * part) / whole) : 0)
// Returns when a session began, which Hermes puts into its id.
const startOf = id => id.replace(/^(?:.*_)?\d{4}(\d\d)(\d\d)_(\d\d)(\d\d)\d\d(?:_.*)?$/, '$1-$2 $3:$4')

// Rounds as the binary does in its own sentences: to cents, and to more places below $0.10.
function money(usd) {
  if (usd >= 0.1 || usd === 0) return cents(usd)
  return usd >= 0.0001 ? small(usd) : exact(usd)
}

// Returns an amount that is short enough to stand under a day's column.
function brief(usd) {
  if (usd >= 10) return compact(usd)
  return usd >= 0.01 ? cents(usd) : '<1¢'
}

// Says what kind of call in a line has no known price, and whether the line has others too.
function describePricing({ pricing, rows, ...counts }) {
  if (pricing === 'priced') return ''
  return counts[`${pricing}_rows`] < rows ? `part ${pricing}` : pricing
}

function describeLine(name, line) {
  const assumed = line.assumed_usd > 0 ? `, ${money(line.assumed_usd)} assumed` : ''
  const caughtUp = line.caught_up_usd > 0 ? `, ${money(line.caught_up_usd)} from Hermes's history` : ''
  return `${name}: ${money(line.cost_usd)}, ${count(line.rows, 'call')}${assumed}${caughtUp}`
}
