// Draws the report (docs/json.md). Every figure and verdict is the binary's. No host compiles this, so there is no JSX.
const h = (...args) => React.createElement(...args)

const MAX_ROWS = 5
const RESUME_USD = 2
const PERIODS = {
  day: { key: 'daily_limit_usd', adjective: 'Daily', label: 'Today', inChip: '' },
  month: { key: 'monthly_limit_usd', adjective: 'Monthly', label: 'This month', inChip: ' this month' },
  session: { key: 'session_limit_usd', adjective: 'Session', inChip: ' top session' }
}
// Each level has a shape and words as well as a colour.
const CIRCLE = 'M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13'
const ICONS = {
  no_limit: `${CIRCLE}M8 7.5V11M8 5v.01`,
  ok: `${CIRCLE}M5.3 8.2l1.9 1.9 3.5-3.9`,
  near: 'M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01',
  paused: `${CIRCLE}M6.5 5.8v4.4M9.5 5.8v4.4`,
  over: `${CIRCLE}M8 4.8v3.7M8 11v.01`,
  blocked: 'M5.3 1.5h5.4l3.8 3.8v5.4l-3.8 3.8H5.3l-3.8-3.8V5.3zM5 8h6',
  down: `${CIRCLE}M3.4 12.6l9.2-9.2`
}

// Formatting

const dollars = options => new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD', ...options }).format
const exact = dollars({ maximumFractionDigits: 9, trailingZeroDisplay: 'stripIfInteger' })
const cents = dollars({})
const small = dollars({ maximumFractionDigits: 4 })
const compact = dollars({ notation: 'compact', maximumSignificantDigits: 3 })
const money = usd => (usd >= 0.1 || usd === 0 ? cents(usd) : usd >= 0.0001 ? small(usd) : exact(usd))
const brief = usd => (usd >= 10 ? compact(usd) : usd < 0.01 ? '<1¢' : cents(usd))
const count = (n, noun) => `${n.toLocaleString('en-US')} ${noun}${n === 1 ? '' : 's'}`
const clock = ms => new Date(ms).toLocaleString(undefined, { weekday: 'short', hour: 'numeric', minute: '2-digit' })
const share = (part, whole) => (whole > 0 ? Math.min(100, (100 * part) / whole) : 0)
// Hermes puts the time at which a session began into its id.
const startOf = id => id.replace(/^(?:.*_)?\d{4}(\d\d)(\d\d)_(\d\d)(\d\d)\d\d(?:_.*)?$/, '$1-$2 $3:$4')

function describe(name, line) {
  const assumed = line.assumed_usd > 0 ? `, ${money(line.assumed_usd)} assumed` : ''
  const caughtUp = line.caught_up_usd > 0 ? `, ${money(line.caught_up_usd)} from Hermes's history` : ''
  return `${name}: ${money(line.cost_usd)}, ${count(line.rows, 'call')}${assumed}${caughtUp}`
}

// Returns the fullest of this profile's daily and monthly limits, or in calm times the first.
function leadingLimit(report) {
  const applies = ({ per, profile }) => per !== 'session' && (!profile || profile === report.profile)
  const limits = report.limits.filter(applies)
  return report.state === 'ok' ? limits[0] : limits.toSorted((a, b) => b.percent - a.percent)[0]
}

// Small parts

const Icon = ({ level }) =>
  h('svg', { className: 'cs-icon', viewBox: '0 0 16 16', 'aria-hidden': true }, h('path', { d: ICONS[level] }))

// The binary puts commands between backticks.
const Note = ({ text, ...props }) =>
  h('p', { className: 'cs-note', 'data-selectable-text': true, ...props },
    ...text.split('`').map((part, index) => (index % 2 ? h('code', null, part) : part)))

const Failure = ({ text }) => text && h(Note, { role: 'alert', className: 'cs-note cs-failure', text })
const Button = props => h('button', { type: 'button', ...props })

const Amount = props =>
  h('span', { className: 'cs-amount' }, '$', h('input', { inputMode: 'decimal', autoComplete: 'off', ...props }))

const Section = ({ title, aside, children }) =>
  h('section', { 'aria-label': title }, h('header', null, h('h3', null, title), h('small', null, aside)), children)

// Buttons are keyed by place, so that the focus stays when one takes over from another.
const Banner = ({ level, title, notes, actions, error }) =>
  h('div', { className: 'cs-banner', 'data-tone': level },
    h(Icon, { level }),
    h('div', { 'aria-live': 'polite' }, h('h2', null, title), notes.map((text, key) => text && h(Note, { key, text }))),
    actions.length > 0 &&
      h('div', { className: 'cs-actions' }, actions.map(([label, onClick], key) => h(Button, { key, onClick }, label))),
    h(Failure, { text: error }))

// A bar's assumed part is hatched.
function Fill({ usd, assumed = 0, along, whole }) {
  return h('span', { className: 'cs-fill', style: { [along]: `${share(usd, whole)}%` }, hidden: !usd },
    h('span', { className: 'cs-known', style: { flexGrow: 100 - share(assumed, usd) } }),
    h('span', { className: 'cs-assumed', style: { flexGrow: share(assumed, usd) } }))
}

const Row = ({ name, tag, value, title, tone, ...fill }) =>
  h('li', { className: 'cs-row', title, 'data-tone': tone },
    h('bdi', null, name), tag && h('small', null, tag), h('span', null, value),
    h('span', { className: 'cs-track' }, h(Fill, { along: 'width', ...fill })))

// The pane, top to bottom

function Verdict({ report, focusLimit }) {
  const { send, error } = useChange()
  const { level, headline, details } = report.summary
  const change = body => () => send('/budget', body)
  const actions = []
  if (level === 'no_limit') {
    actions.push(['Set a limit', () => focusLimit('day')])
  } else if (report.reached[0]?.refusing) {
    const shared = report.reached.find(limit => !limit.own)
    actions.push([`Allow $${RESUME_USD} more`, change({ resume_usd: RESUME_USD })])
    if (shared) actions.push(['Raise limit', () => focusLimit(shared.per)])
    actions.push(['Resume today', change({ resumed_today: true })])
  } else if (report.resumed_today || report.reached.some(limit => limit.allowed_usd > 0)) {
    actions.push(['Block again', change({ enforce: 'block' })])
  }
  return h(Banner, { level, title: headline, notes: details, actions, error })
}

function Outage({ outage, seenAt }) {
  const { send, error } = useChange()
  const [stopped, setStopped] = React.useState(false)
  const notes = [outage.message, seenAt > 0 && `The figures below are as of ${clock(seenAt)}.`]
  const actions = [['Try again', backend.refresh]]
  if (outage.status === '500') {
    notes.push(stopped ? 'Mode is now warn.' : 'In block mode this stops every request.')
    actions.push(['Stop blocking', () => send('/budget', { enforce: 'warn' }).then(setStopped)])
  }
  const title = seenAt ? 'Spend is not updating' : 'Spend is unavailable'
  return h(Banner, { level: 'down', title, notes, actions, error })
}

const Warnings = ({ report }) =>
  report.summary.warnings.map((text, key) =>
    h('div', { key, className: 'cs-warning', 'data-tone': 'near' }, h(Icon, { level: 'near' }), h(Note, { text })))

function Ring({ report }) {
  const limit = leadingLimit(report)
  const { spend_usd: spend, assumed_usd } = limit ?? report
  const filled = share(spend, limit?.limit_usd)
  const assumed = (filled * share(assumed_usd, spend)) / 100
  const arc = (className, length, start = 0) => {
    const strokeDasharray = length < 100 ? `0 ${start} ${length} 100` : undefined
    return length > 0 && h('circle', { className, cx: 60, cy: 60, r: 54, pathLength: 100, strokeDasharray })
  }
  const all = report.fleet ? 'all machines' : 'all profiles'
  const whose = limit?.profile || report.scope === 'profile' ? report.profile : all
  const meter = limit && {
    role: 'meter',
    'aria-label': `${PERIODS[limit.per].adjective} limit`,
    'aria-valuenow': filled,
    'aria-valuetext': `${money(spend)} of ${exact(limit.limit_usd)}`
  }
  const hatch = { id: 'cs-hatch', width: 3, height: 3, patternUnits: 'userSpaceOnUse', patternTransform: 'rotate(-45)' }
  return h('figure', { className: 'cs-ring', 'data-tone': report.state },
    h('div', { ...meter, title: exact(spend) },
      h('svg', { viewBox: '0 0 120 120', 'aria-hidden': true },
        h('pattern', hatch, h('rect', { width: 1.5, height: 3 })),
        arc(limit ? 'cs-rail' : 'cs-rail cs-open', 100),
        arc('cs-arc', filled - assumed),
        arc('cs-hatched', assumed, filled - assumed)),
      limit && h('small', null, `${limit.percent.toLocaleString('en-US')}%`),
      h('data', { value: spend, className: money(spend).length > 7 ? 'cs-long' : undefined }, money(spend)),
      h('small', null, limit ? `of ${exact(limit.limit_usd)}` : count(report.rows, 'call'))),
    h('figcaption', null, `${PERIODS[limit?.per ?? 'day'].label} · `, h('bdi', null, whose)))
}

function Totals({ report }) {
  const row = (label, spent, projected, limit) =>
    h('tr', null,
      h('th', { scope: 'row' }, label),
      h('td', null, money(spent)),
      h('td', null, projected !== undefined && projection(spent, projected, limit)))
  function projection(spent, usd, limit) {
    if (usd <= spent) return '–'
    if (limit === 0 || usd <= limit) return money(usd)
    return h('span', { 'data-tone': 'near', title: 'Past the limit' }, h(Icon, { level: 'near' }), money(usd))
  }
  const assumed = h('span', { className: 'cs-legend' }, h('i', { className: 'cs-assumed' }), 'assumed')
  return h('table', { className: 'cs-totals' },
    h('thead', null, h('tr', null, h('td'), h('th', null, 'Spent'), h('th', null, 'Projected'))),
    h('tbody', null,
      row('Today', report.spend_usd, report.projected_day_usd, report.daily_limit_usd),
      report.assumed_usd > 0 && row(assumed, report.assumed_usd),
      row('This month', report.month_spend_usd, report.projected_month_usd, report.monthly_limit_usd)))
}

function OtherLimits({ report }) {
  const others = report.limits.filter(limit => limit !== leadingLimit(report))
  const row = (limit, key) =>
    h(Row, {
      key,
      name: `${PERIODS[limit.per].adjective} limit${limit.own ? ` of ${limit.profile}` : ''}`,
      value: `${money(limit.spend_usd)} of ${exact(limit.limit_usd)}`,
      title: limit.session_id && `The dearest session today: ${limit.name ?? limit.session_id}`,
      tag: limit.reached && 'reached',
      tone: limit.reached ? 'over' : undefined,
      usd: limit.spend_usd,
      assumed: limit.assumed_usd,
      whole: limit.limit_usd
    })
  return others.length > 0 && h('ul', { 'aria-label': 'Other limits' }, others.map(row))
}

const Overview = props =>
  h('div', { className: 'cs-overview' }, h(Ring, props), h(Totals, props), h(OtherLimits, props))

function Days({ report }) {
  const title = report.days.length > 0 ? 'By day' : `No calls in ${report.window_days} days`
  if (report.days.length === 0) {
    return h(Section, { title }, h(Note, { text: 'Spend by day, job and model appears here with the next call.' }))
  }
  const limit = report.daily_limit_usd
  const whole = Math.max(limit, ...report.days.map(line => line.cost_usd))
  const column = (_, index) => {
    const date = new Date(Date.parse(report.since) + index * 86_400_000)
    const day = date.toISOString().slice(0, 10)
    const line = report.days.find(line => line.day === day) ?? { cost_usd: 0, rows: 0 }
    const title = describe(day, line)
    return h('li', { key: day, title, 'aria-label': title, 'aria-current': day === report.today ? 'date' : undefined },
      h('span', { className: 'cs-column', 'data-tone': limit > 0 && line.cost_usd >= limit ? 'over' : undefined },
        h(Fill, { usd: line.cost_usd, assumed: line.assumed_usd, along: 'height', whole })),
      h('span', null, date.toLocaleDateString('en-US', { weekday: 'short', timeZone: 'UTC' })),
      h('span', null, line.cost_usd ? brief(line.cost_usd) : '–'))
  }
  const dashes = style => h('i', { className: 'cs-limit', style })
  const aside = limit > 0 && h('span', { className: 'cs-legend' }, dashes(), `${exact(limit)} limit`)
  const caughtUp = report.total.caught_up_usd
  return h(Section, { title, aside },
    h('div', { className: 'cs-days' },
      limit > 0 && h('span', { className: 'cs-column' }, dashes({ bottom: `${share(limit, whole)}%` })),
      h('ol', null, Array.from({ length: report.window_days }, column))),
    caughtUp > 0 && h(Note, { text: `${money(caughtUp)} of this was caught up from Hermes's history.` }))
}

function Breakdown({ report, by }) {
  const [open, setOpen] = React.useState(false)
  const lines = (report[`by_${by}`] ?? []).filter(line => line.job !== '')
  const nameOf = line => line.name || line[by] || line.session_id || '(no name)'
  const row = (line, key) => {
    const name = nameOf(line)
    // What tells two rows of one name apart is not cut off with the name.
    const twin = lines.some(other => other !== line && nameOf(other) === name)
    const detail = line.provider ?? line.session_id ?? line.job
    const short = line.session_id ? startOf(line.session_id) : detail
    const doubt = by === 'model' && line.pricing !== 'priced' && line.pricing
    const tag = [twin && short, doubt].filter(Boolean).join(', ')
    const title = describe(detail && detail !== name ? `${name} (${detail})` : name, line)
    const { cost_usd: usd, assumed_usd: assumed } = line
    return h(Row, { key, name, tag, title, value: money(usd), usd, assumed, whole: lines[0].cost_usd })
  }
  const toggle = { className: 'cs-link', 'aria-expanded': open, onClick: () => setOpen(!open) }
  return lines.length > 0 && h(Section, { title: `By ${by}`, aside: `${report.window_days} days` },
    h('ul', null, (open ? lines : lines.slice(0, MAX_ROWS)).map(row)),
    lines.length > MAX_ROWS && h(Button, toggle, open ? 'Show fewer' : `Show ${lines.length - MAX_ROWS} more`))
}

function PriceForm({ model }) {
  const { send, error } = useChange()
  const submit = event => {
    event.preventDefault()
    send('/price', { model, ...Object.fromEntries(new FormData(event.currentTarget)) })
  }
  return h('form', { className: 'cs-price', 'aria-label': `Price of ${model}`, onSubmit: submit },
    h('bdi', { title: model }, model),
    h(Amount, { name: 'input', placeholder: 'input', 'aria-label': 'Input price', required: true }),
    h(Amount, { name: 'output', placeholder: 'output', 'aria-label': 'Output price', required: true }),
    h(Button, { type: 'submit' }, 'Set price'),
    h(Failure, { text: error }))
}

function UnknownModels({ report: { unknown_models: models, assumed_rate: rate } }) {
  const text = `These count at ${exact(rate.input)} for input and ${exact(rate.output)} for output, per million ` +
    'tokens. Enter the real prices, or 0 for a free model.'
  return models.length > 0 && h(Section, { title: 'Unknown models' },
    h(Note, { text }),
    models.slice(0, MAX_ROWS).map(model => h(PriceForm, { key: model, model })))
}

// What is being typed is kept apart from the stored limit, so that a refresh cannot overwrite it.
function LimitField({ report, per }) {
  const { key, adjective } = PERIODS[per]
  const [draft, setDraft] = React.useState(null)
  const { send, error, clear } = useChange()
  const id = React.useId()
  const edit = text => {
    setDraft(text)
    clear()
  }
  const submit = async event => {
    event.preventDefault()
    event.currentTarget.elements[key].focus()
    if (draft !== null && (await send('/budget', { [key]: draft.trim() || 0 }))) setDraft(null)
  }
  const unsaved = draft !== null && `Not saved yet: the limit is still ${report[key] ? exact(report[key]) : 'none'}.`
  return h('form', { className: 'cs-control', onSubmit: submit },
    h('label', { htmlFor: id }, `${adjective} limit`),
    h('div', { className: 'cs-actions' },
      h(Amount, {
        id,
        name: key,
        placeholder: 'none',
        'aria-invalid': Boolean(error),
        value: draft ?? (report[key] ? exact(report[key]).replace(/[$,]/g, '') : ''),
        onFocus: event => event.target.select(),
        onChange: event => edit(event.target.value),
        onKeyDown: event => event.key === 'Escape' && edit(null)
      }),
      draft !== null && h(Button, { type: 'submit' }, draft.trim() ? 'Set' : 'Remove')),
    h(Failure, { text: error ?? unsaved }))
}

function Choice({ report, label, setting, options }) {
  const { send, error } = useChange()
  const choose = key => () => send('/budget', { [setting]: key })
  const option = ([key, text]) =>
    h(Button, { key, 'aria-pressed': key === report[setting], onClick: choose(key) }, text)
  return h('div', { className: 'cs-control', role: 'group', 'aria-label': label },
    h('span', null, label),
    h('div', { className: 'cs-choice' }, Object.entries(options).map(option)),
    h(Failure, { text: error }))
}

const Controls = ({ report }) =>
  h(Section, { title: 'Budget', aside: 'for all profiles' },
    Object.keys(PERIODS).map(per => h(LimitField, { key: per, report, per })),
    h(Choice, { report, label: 'Mode', setting: 'enforce', options: { block: 'Block', warn: 'Warn', off: 'Off' } }),
    h(Choice, { report, label: 'Profiles', setting: 'scope', options: { fleet: 'Together', profile: 'Each' } }))

// The first click can put another button under the pointer, which the second must not press.
function ignoreSecondClick(event) {
  if (event.detail > 1 && event.target.closest('button')) {
    event.preventDefault()
    event.stopPropagation()
  }
}

function Pane() {
  const { report, seenAt, outage } = useReport()
  const ref = React.useRef(null)
  const focusLimit = per => ref.current.querySelector(`[name=${PERIODS[per].key}]`).focus()
  const loading = h(Note, { role: 'status', text: 'Reading the ledger…' })
  return h('div', { className: 'cs cs-pane', ref, 'data-stale': Boolean(outage), onClickCapture: ignoreSecondClick },
    h('style', null, STYLE),
    outage ? h(Outage, { outage, seenAt }) : report ? h(Verdict, { report, focusLimit }) : loading,
    report && h(Warnings, { report }),
    report && h('div', { className: 'cs-sections' },
      h(Overview, { report }),
      h(Days, { report }),
      h(Controls, { report }),
      ['job', 'session', 'model', 'profile', 'machine'].map(by => h(Breakdown, { key: by, report, by })),
      h(UnknownModels, { report })))
}
