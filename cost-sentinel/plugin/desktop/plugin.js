// The spend pane and the status-bar chip. Desktop loads this one file as it is, so there is no JSX.
// Every figure and verdict is the binary's (docs/json.md); this file only draws them.
import { Button, host, Input, queryClient, SegmentedControl, useMutation, useQuery } from '@hermes/plugin-sdk'
import { createElement as h, useId, useRef, useState } from 'react'

const ID = 'cost-sentinel'
const SUMMARY = { queryKey: [ID, 'summary'] }
const POLL_MS = 10_000
const BURST_MS = 400
const MAX_ROWS = 5

const PERIODS = {
  day: { key: 'daily_limit_usd', adjective: 'Daily', label: 'Today', inChip: '' },
  month: { key: 'monthly_limit_usd', adjective: 'Monthly', label: 'This month', inChip: ' this month' },
  session: { key: 'session_limit_usd', adjective: 'Session', label: 'Top session', inChip: ' top session' }
}
const MODES = {
  block: 'Requests stop at the limit.',
  warn: 'Warns only; nothing is stopped.',
  off: 'No warnings, and nothing is stopped.'
}
// Each state has a shape and words as well as a colour.
const ICONS = {
  no_limit: 'M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M8 7.5V11M8 5v.01',
  ok: 'M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M5.3 8.2l1.9 1.9 3.5-3.9',
  near: 'M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01',
  over: 'M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M8 4.8v3.7M8 11v.01',
  blocked: 'M5.3 1.5h5.4l3.8 3.8v5.4l-3.8 3.8H5.3l-3.8-3.8V5.3zM5 8h6',
  down: 'M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M3.4 12.6l9.2-9.2'
}

// Talking to the backend

let rest

// The backend is usually on this machine, so being offline must not pause anything.
function useSummary() {
  const { data, dataUpdatedAt, error, isSuccess } = useQuery({
    ...SUMMARY, queryFn: () => rest('/summary'), refetchInterval: POLL_MS, staleTime: 0, retry: false, networkMode: 'always'
  })
  // An outage lasts until an answer comes, though a query without data drops its error at each new attempt.
  const outage = useRef(null)
  outage.current = isSuccess ? null : (error ?? outage.current)
  return { report: data, seenAt: dataUpdatedAt, outage: outage.current }
}

const useChange = () =>
  useMutation({
    mutationFn: body => rest('/budget', { method: 'POST', body }),
    onSettled: () => queryClient.invalidateQueries(SUMMARY),
    networkMode: 'always'
  })

// A swarm of subagents sends many events a second; one refresh covers each burst.
function refreshOnCalls(ctx) {
  let timer
  const refresh = () => {
    timer = undefined
    queryClient.invalidateQueries(SUMMARY, { cancelRefetch: false })
  }
  ctx.onDispose(host.onEvent(`plugin.${ID}.cost.updated`, () => (timer ??= setTimeout(refresh, BURST_MS))))
  ctx.onDispose(() => clearTimeout(timer))
}

// Desktop reports a failed request as text that ends in the status and the body.
function explain(error) {
  const [, status, detail] = error.message.match(/\b(\d{3}): \{"detail":\s*(".*")\}$/s) ?? []
  if (status === '404' || error.message.includes('endpoint is likely missing')) {
    return { reason: 'Hermes is not serving this plugin. Run "hermes plugins enable cost-sentinel" and restart Hermes.' }
  }
  return { reason: detail ? JSON.parse(detail) : 'Hermes is not answering.', ledgerFailed: status === '500' }
}

// Formatting

const dollars = options => new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD', ...options }).format
const exact = dollars({ maximumFractionDigits: 9, trailingZeroDisplay: 'stripIfInteger' })
const cents = dollars({})
const round = dollars({ maximumFractionDigits: 0 })
const tiny = dollars({ maximumSignificantDigits: 2 })
const compact = dollars({ notation: 'compact', maximumSignificantDigits: 3 })
const money = usd => (usd > 0 && usd < 0.01 ? tiny(usd) : usd < 1000 ? cents(usd) : round(usd))
const brief = usd => (usd >= 10 ? compact(usd) : usd < 0.01 ? '<1¢' : cents(usd))
const count = (n, noun) => `${n.toLocaleString('en-US')} ${noun}${n === 1 ? '' : 's'}`
const clock = ms => new Date(ms).toLocaleString(undefined, { weekday: 'short', hour: 'numeric', minute: '2-digit' })
const share = (part, whole) => (whole > 0 ? Math.min(100, (100 * part) / whole) : 0)

// The limit behind the report's state, or in calm times the shortest of the day and the month.
function leadingLimit(report) {
  const limits = report.limits.filter(limit => limit.per !== 'session')
  return report.state === 'ok' ? limits[0] : limits.toSorted((a, b) => b.percent - a.percent)[0]
}

function headline(report) {
  const limit = PERIODS[leadingLimit(report)?.per]?.adjective
  return {
    no_limit: 'No limit is set',
    ok: 'Within budget',
    near: `${limit} limit is near`,
    over: `${limit} limit is reached`,
    blocked: 'Requests are blocked'
  }[report.state]
}

// Small parts

const Icon = ({ state }) => h('svg', { className: 'cs-icon', viewBox: '0 0 16 16', 'aria-hidden': true }, h('path', { d: ICONS[state] }))
const Note = ({ children, ...props }) => h('p', { className: 'cs-note', 'data-selectable-text': true, ...props }, children)
const Refusal = ({ change }) => change.error && h(Note, { role: 'alert', className: 'cs-refusal' }, explain(change.error).reason)
const Action = props => h(Button, { type: 'button', variant: 'secondary', size: 'sm', ...props })

const Section = ({ title, aside, children }) =>
  h('section', { 'aria-label': title }, h('header', null, h('h3', null, title), aside && h('span', null, aside)), children)

// Buttons are keyed by place, so that the focus stays when one takes over from another.
const Banner = ({ state, title, actions, change, children }) =>
  h('div', { className: 'cs-banner', 'data-tone': state },
    h(Icon, { state }),
    h('div', null, h('h2', { 'aria-live': 'polite' }, title), children),
    actions.length > 0 && h('div', { className: 'cs-actions' }, actions.map(([label, onClick], key) => h(Action, { key, onClick }, label))),
    h(Refusal, { change }))

// A bar's assumed part is hatched.
const Fill = ({ line, along, whole }) =>
  h('span', { className: 'cs-fill', style: { [along]: `${share(line.cost_usd, whole)}%` }, hidden: !line.cost_usd },
    h('span', { className: 'cs-known', style: { flexGrow: 100 - share(line.assumed_usd, line.cost_usd) } }),
    h('span', { className: 'cs-assumed', style: { flexGrow: share(line.assumed_usd, line.cost_usd) } }))

const Row = ({ name, tag, value, title, line, whole, tone }) =>
  h('li', { className: 'cs-row', title, 'data-tone': tone },
    h('bdi', null, name), tag && h('small', null, tag), h('span', { className: 'cs-value' }, value),
    h('span', { className: 'cs-track' }, h(Fill, { line, along: 'width', whole })))

// The pane, top to bottom

function Verdict({ report, focusLimit }) {
  const change = useChange()
  const limit = leadingLimit(report)
  let text = MODES[report.enforce]
  let actions = []
  if (report.state === 'no_limit') {
    text = 'Calls are recorded, and nothing is stopped.'
    actions = [['Set a limit', () => focusLimit('day')]]
  } else if (report.state === 'blocked') {
    text = `The ${PERIODS[limit.per].adjective.toLowerCase()} limit is reached.`
    actions = [['Resume today', () => change.mutate({ resumed_today: true })], ['Raise limit', () => focusLimit(limit.per)]]
  } else if (report.resumed_today) {
    text = 'Blocking is paused until the day ends.'
    actions = [['Block again', () => change.mutate({ enforce: 'block' })]]
  }
  return h(Banner, { state: report.state, title: headline(report), actions, change }, h(Note, null, text))
}

function Outage({ error, seenAt }) {
  const change = useChange()
  const { reason, ledgerFailed } = explain(error)
  const actions = [['Try again', () => queryClient.invalidateQueries(SUMMARY)]]
  if (ledgerFailed) actions.push(['Stop blocking', () => change.mutate({ enforce: 'warn' })])
  return h(Banner, { state: 'down', title: seenAt ? 'Spend is not updating' : 'Spend is unavailable', actions, change },
    h(Note, { role: 'alert' }, reason),
    seenAt > 0 && h(Note, null, `The figures below are as of ${clock(seenAt)}.`),
    ledgerFailed && h(Note, null, change.isSuccess ? 'Mode is now warn.' : 'In block mode this stops every request.'))
}

function Troubles({ report: { problems, profiles, fleet } }) {
  const uncovered = profiles.filter(profile => !profile.covered).map(({ profile }) => profile)
  const troubles = [
    uncovered.length > 0 && `Not covered: ${uncovered.join(', ')}. The plugin is not installed and enabled there.`,
    fleet?.stale && `The shared database is out of reach. Other machines' spend is as of ${clock(fleet.synced_at * 1000)}.`,
    ...problems
  ]
  return troubles.filter(Boolean).map(text =>
    h('div', { key: text, className: 'cs-trouble', 'data-tone': 'near' }, h(Icon, { state: 'near' }), h(Note, null, text)))
}

function Ring({ report }) {
  const limit = leadingLimit(report)
  const spend = limit?.spend_usd ?? report.spend_usd
  const filled = share(spend, limit?.limit_usd)
  const assumed = limit?.per === 'day' ? (filled * share(report.assumed_usd, spend)) / 100 : 0
  const arc = (className, length, start = 0) =>
    length > 0 && h('circle', { className, cx: 60, cy: 60, r: 54, pathLength: 100, strokeDasharray: length < 100 ? `0 ${start} ${length} 100` : undefined })
  const whose = report.scope === 'fleet' ? `all ${report.fleet ? 'machines' : 'profiles'}` : report.profile
  const meter = limit && { role: 'meter', 'aria-valuenow': filled, 'aria-valuetext': `${money(spend)} of ${exact(limit.limit_usd)}` }
  return h('figure', { className: 'cs-ring', 'data-tone': report.state },
    h('div', { ...meter, 'aria-label': meter && `${PERIODS[limit.per].adjective} limit`, title: exact(spend) },
      h('svg', { viewBox: '0 0 120 120', 'aria-hidden': true },
        h('pattern', { id: 'cs-hatch', width: 3, height: 3, patternUnits: 'userSpaceOnUse', patternTransform: 'rotate(-45)' },
          h('rect', { width: 1.5, height: 3 })),
        arc(limit ? 'cs-rail' : 'cs-rail cs-open', 100), arc('cs-arc', filled - assumed), arc('cs-hatched', assumed, filled - assumed)),
      limit && h('small', null, `${limit.percent.toLocaleString('en-US')}%`),
      h('data', { value: spend, className: money(spend).length > 7 ? 'cs-long' : undefined }, money(spend)),
      h('small', null, limit ? `of ${exact(limit.limit_usd)}` : count(report.rows, 'call'))),
    h('figcaption', null, `${PERIODS[limit?.per ?? 'day'].label} · `, h('bdi', null, whose)))
}

function Facts({ report }) {
  const fact = (label, ...cells) =>
    h('tr', null, h('th', { scope: 'row' }, label), ...cells.map(cell => h('td', null, cell)))
  const projection = (usd, limit) =>
    limit > 0 && usd > limit ? h('span', { 'data-tone': 'near', title: 'Past the limit' }, h(Icon, { state: 'near' }), money(usd)) : money(usd)
  return h('table', { className: 'cs-facts' },
    h('thead', null, h('tr', null, h('td'), h('th', null, 'Spent'), h('th', null, 'Projected'))),
    h('tbody', null,
      fact('Today', money(report.spend_usd), projection(report.projected_day_usd, report.daily_limit_usd)),
      report.assumed_usd > 0 && fact(h('span', { className: 'cs-legend' }, h('i', { className: 'cs-assumed' }), 'assumed'), money(report.assumed_usd), ''),
      fact('This month', money(report.month_spend_usd), projection(report.projected_month_usd, report.monthly_limit_usd))))
}

function OtherLimits({ report }) {
  const others = report.limits.filter(limit => limit !== leadingLimit(report))
  return others.length > 0 && h('ul', { 'aria-label': 'Other limits' }, others.map(limit =>
    h(Row, {
      key: limit.per, name: `${PERIODS[limit.per].adjective} limit`, tag: limit.reached && 'reached', tone: limit.reached ? 'over' : undefined,
      title: limit.session_id && `The dearest session today: ${limit.session_id}`,
      value: `${money(limit.spend_usd)} of ${exact(limit.limit_usd)}`, line: { cost_usd: limit.spend_usd, assumed_usd: 0 }, whole: limit.limit_usd
    })))
}

function describe(name, line) {
  const assumed = line.assumed_usd > 0 ? ` (${money(line.assumed_usd)} assumed)` : ''
  return `${name}: ${money(line.cost_usd)}${assumed}, ${count(line.rows, 'call')}`
}

function Days({ report }) {
  const limit = report.daily_limit_usd
  const whole = Math.max(limit, ...report.days.map(line => line.cost_usd))
  const column = (_, index) => {
    const date = new Date(Date.parse(report.today) - (report.window_days - 1 - index) * 86_400_000)
    const day = date.toISOString().slice(0, 10)
    const line = report.days.find(line => line.day === day) ?? { cost_usd: 0, assumed_usd: 0, rows: 0 }
    const title = describe(day, line)
    return h('li', { key: day, title, 'aria-label': title, 'aria-current': day === report.today ? 'date' : undefined },
      h('span', { className: 'cs-column', 'data-tone': limit > 0 && line.cost_usd >= limit ? 'over' : undefined }, h(Fill, { line, along: 'height', whole })),
      h('span', null, date.toLocaleDateString('en-US', { weekday: 'short', timeZone: 'UTC' })),
      h('small', null, line.cost_usd ? brief(line.cost_usd) : '–'))
  }
  return h(Section, { title: 'By day', aside: limit > 0 && h('span', { className: 'cs-legend' }, h('i', { className: 'cs-limit' }), `${exact(limit)} limit`) },
    h('div', { className: 'cs-days' },
      limit > 0 && h('span', { className: 'cs-column' }, h('i', { className: 'cs-limit', style: { bottom: `${share(limit, whole)}%` } })),
      h('ol', null, Array.from({ length: report.window_days }, column))))
}

function Breakdown({ report, by, children }) {
  const [open, setOpen] = useState(false)
  const lines = report[`by_${by}`] ?? []
  const row = line => {
    const name = line[by] || '(no name)'
    const full = line.provider ? `${name} (${line.provider})` : name
    const tag = by === 'model' && line.pricing !== 'priced' && line.pricing
    return h(Row, { key: full, name, tag, line, value: money(line.cost_usd), whole: lines[0].cost_usd, title: describe(full, line) })
  }
  return lines.length > 0 && h(Section, { title: `By ${by}`, aside: `${report.window_days} days` },
    h('ul', null, (open ? lines : lines.slice(0, MAX_ROWS)).map(row)),
    lines.length > MAX_ROWS && h(Action, { variant: 'text', size: 'inline', 'aria-expanded': open, onClick: () => setOpen(!open) },
      open ? 'Show fewer' : `Show ${lines.length - MAX_ROWS} more`),
    children)
}

function History({ report }) {
  if (report.days.length === 0) {
    return h(Section, { title: `No calls in ${report.window_days} days` }, h(Note, null, 'Spend by day, model and profile appears here with the next model call.'))
  }
  const guessing = report.by_model.some(line => line.assumed_rows > 0)
  return [
    h(Days, { key: 'day', report }),
    h(Breakdown, { key: 'model', report, by: 'model' },
      guessing && h(Note, null, 'Assumed costs count at a default rate. Set the real one with ', h('code', null, '/cost price'), '.')),
    h(Breakdown, { key: 'profile', report, by: 'profile' }),
    h(Breakdown, { key: 'machine', report, by: 'machine' })
  ]
}

// What is being typed is kept apart from the stored limit, so that a refresh cannot overwrite it.
function LimitField({ report, per }) {
  const { key, adjective } = PERIODS[per]
  const [draft, setDraft] = useState(null)
  const change = useChange()
  const id = useId()
  const edit = text => {
    setDraft(text)
    change.reset()
  }
  const submit = event => {
    event.preventDefault()
    event.currentTarget.elements[key].focus()
    if (draft !== null) change.mutate({ [key]: draft.trim() || 0 }, { onSuccess: () => setDraft(null) })
  }
  return h('form', { className: 'cs-control', onSubmit: submit },
    h('label', { htmlFor: id }, `${adjective} limit`),
    h('div', { className: 'cs-actions' },
      h(Input, {
        id, name: key, size: 'sm', prefix: '$', placeholder: 'none', inputMode: 'decimal', 'aria-invalid': change.isError,
        value: draft ?? (report[key] ? exact(report[key]).replace(/[$,]/g, '') : ''),
        onFocus: event => event.target.select(),
        onChange: event => edit(event.target.value),
        onKeyDown: event => event.key === 'Escape' && edit(null)
      }),
      draft !== null && h(Action, { type: 'submit', variant: 'default' }, draft.trim() ? 'Set' : 'Remove')),
    h(Refusal, { change }))
}

function Choice({ report, label, setting, values }) {
  const change = useChange()
  const options = values.map(id => ({ id, label: id[0].toUpperCase() + id.slice(1) }))
  return h('div', { className: 'cs-control', role: 'group', 'aria-label': label },
    h('span', null, label),
    h(SegmentedControl, { className: 'cs-choice', options, value: report[setting], onChange: value => change.mutate({ [setting]: value }) }),
    h(Refusal, { change }))
}

const Controls = ({ report }) =>
  h(Section, { title: 'Budget', aside: 'for every profile' },
    Object.keys(PERIODS).map(per => h(LimitField, { key: per, report, per })),
    h(Choice, { report, label: 'Mode', setting: 'enforce', values: Object.keys(MODES) }),
    h(Choice, { report, label: 'Scope', setting: 'scope', values: ['fleet', 'profile'] }))

function Pane() {
  const { report, seenAt, outage } = useSummary()
  const pane = useRef(null)
  const focusLimit = per => pane.current.querySelector(`[name=${PERIODS[per].key}]`).focus()
  return h('div', { className: 'cs cs-pane', ref: pane, 'data-state': outage ? 'down' : (report?.state ?? 'loading') },
    h('style', null, STYLE),
    outage && h(Outage, { error: outage, seenAt }),
    !outage && (report ? h(Verdict, { report, focusLimit }) : h(Note, { role: 'status' }, 'Reading the ledger…')),
    report && [Troubles, Ring, Facts, OtherLimits, History].map((part, key) => h(part, { key, report })),
    report && h(Controls, { report }))
}

function Chip() {
  const { report, outage } = useSummary()
  const chip = (state, title, ...content) =>
    h('span', { className: 'cs cs-chip', 'data-tone': state, title }, h('style', null, STYLE), h(Icon, { state }), ...content)
  if (!report) return outage && chip('down', explain(outage).reason, 'spend unavailable')
  const limit = leadingLimit(report) ?? report.limits[0]
  if (!limit) return null
  const figures = `${money(limit.spend_usd)} / ${exact(limit.limit_usd)}${PERIODS[limit.per].inChip}`
  if (outage) return chip('down', explain(outage).reason, figures, h('b', null, 'stale'))
  if (limit.per === 'session' && limit.reached) return chip('over', 'A session has reached its limit.', figures, h('b', null, 'over'))
  const word = { blocked: 'blocked', over: 'over', near: `${limit.percent}%` }[report.state]
  return chip(report.state, `${headline(report)}. Mode: ${report.enforce}.`, figures, word && h('b', null, word))
}

// Desktop's utility classes exist only where Desktop itself uses them, so the pane brings its own rules.
// Dark themes can have an accent too close to their background, and Desktop hides every focus ring.
const STYLE = `
.cs { --cs-tone: light-dark(var(--ui-accent), color-mix(in oklab, var(--ui-accent) 62%, var(--ui-text-primary))); font-variant-numeric: tabular-nums }
.cs-pane { display: flex; flex-direction: column; gap: 14px; padding: 12px; font-size: 12px; line-height: 16px; color: var(--ui-text-primary) }
.cs[data-tone=near], .cs [data-tone=near] { --cs-tone: var(--ui-yellow) }
.cs:is([data-tone=over], [data-tone=blocked]), .cs :is([data-tone=over], [data-tone=blocked]) { --cs-tone: var(--ui-red) }
.cs[data-tone=down], .cs [data-tone=down], .cs[data-state=down], .cs[data-state=down] [data-tone] { --cs-tone: var(--ui-text-tertiary) }
.cs button:focus-visible { outline: 2px solid var(--ui-text-primary); outline-offset: 1px }
.cs small, .cs-note, .cs section > header > span { font-size: 11px; color: var(--ui-text-secondary) }
.cs :is(h2, h3, b) { font-size: inherit; font-weight: 600 }
.cs section { display: grid; grid-template-columns: minmax(0, 1fr); gap: 8px; padding-top: 12px; border-top: 1px solid var(--ui-stroke-tertiary) }
.cs section > header { display: flex; justify-content: space-between; gap: 8px }
.cs section > button { justify-self: start; color: var(--ui-text-secondary) }
.cs ul { display: grid; grid-template-columns: minmax(0, 1fr); gap: 7px }
.cs-icon { flex: none; width: 16px; height: 16px; fill: none; stroke: var(--cs-tone); stroke-width: 1.5; stroke-linecap: round; stroke-linejoin: round }
.cs-note, .cs-refusal, .cs-ring figcaption { overflow-wrap: anywhere }
.cs-note code { font-size: inherit; white-space: nowrap }
.cs-refusal { grid-column: 1 / -1; padding-left: 6px; border-left: 2px solid var(--ui-red); font-size: 11px }
.cs-actions { display: flex; gap: 4px; min-width: 0 }
.cs-banner, .cs-trouble { display: grid; grid-template-columns: 16px minmax(0, 1fr); gap: 8px; padding: 0 10px }
.cs-banner { padding-block: 8px; border-radius: 6px; background: color-mix(in srgb, var(--cs-tone) 11%, transparent) }
.cs-banner .cs-note { margin-top: 2px }
.cs-banner .cs-actions { grid-column: 1 / -1; flex-wrap: wrap }
.cs-banner button { flex: 1 0 auto; background: var(--ui-bg-primary) }
.cs-ring { display: grid; justify-items: center; gap: 6px; color: var(--ui-text-secondary); text-align: center }
.cs-ring > div { position: relative; display: grid; place-content: center; width: 132px; height: 132px }
.cs-ring svg { position: absolute; inset: 0; width: 100%; height: 100%; rotate: -90deg; fill: none; stroke-width: 9 }
.cs-ring rect { fill: var(--cs-tone) }
.cs-ring data { font-size: 24px; line-height: 30px; font-weight: 600; letter-spacing: -0.02em; color: var(--ui-text-primary) }
.cs-ring data.cs-long { font-size: 17px }
.cs-rail { stroke: var(--ui-bg-tertiary) }
.cs-open { stroke: var(--ui-stroke-primary); stroke-dasharray: 0.6 1.4 }
.cs-arc { stroke: var(--cs-tone) }
.cs-hatched { stroke: url(#cs-hatch) }
.cs-facts { width: 100%; border-collapse: collapse }
.cs-facts :is(th, td) { padding: 2px 0; font-weight: 400; text-align: right; white-space: nowrap }
.cs-facts th { color: var(--ui-text-secondary) }
.cs-facts thead th { font-size: 11px }
.cs-facts tbody th { text-align: left }
.cs-facts .cs-icon { display: inline; width: 12px; height: 12px; margin-right: 3px; vertical-align: -2px }
.cs-legend i { display: inline-block; width: 12px; margin-right: 5px; vertical-align: middle }
.cs-legend .cs-assumed { height: 9px; border-radius: 2px }
.cs-limit { border-top: 1px dashed var(--ui-text-secondary) }
.cs-fill:not([hidden]) { display: flex; min-width: 2px; min-height: 2px; overflow: hidden; border-radius: 2px }
.cs-known { background: var(--cs-tone) }
.cs-assumed { background: repeating-linear-gradient(135deg, var(--cs-tone) 0 1.5px, transparent 1.5px 3px) }
.cs-row { display: flex; flex-wrap: wrap; align-items: baseline; gap: 2px 6px }
.cs-row bdi { flex: 1 1 0; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; text-align: left }
.cs-track { display: flex; width: 100%; height: 4px; border-radius: 2px; background: var(--ui-bg-quaternary) }
.cs-days { position: relative; font-variant-numeric: normal }
.cs-days ol { display: grid; grid-auto-flow: column; grid-auto-columns: minmax(0, 1fr) }
.cs-days li { display: grid; justify-content: stretch; font-size: 10px; line-height: 14px; text-align: center; color: var(--ui-text-secondary) }
.cs-days li small { font-size: 10px; color: inherit }
.cs-days [aria-current] { font-weight: 600; color: var(--ui-text-primary) }
.cs-column { display: flex; align-items: end; justify-content: center; height: 56px; margin-bottom: 4px; box-shadow: 0 1px var(--ui-stroke-secondary) }
.cs-column .cs-fill { flex-direction: column-reverse; width: 62%; border-radius: 2px 2px 0 0 }
.cs-days > .cs-column { position: absolute; inset: 0 0 auto; box-shadow: none; pointer-events: none }
.cs-column .cs-limit { position: absolute; inset-inline: 0 }
.cs-control { display: grid; grid-template-columns: 80px minmax(0, 1fr); align-items: center; gap: 4px }
.cs-control > :first-child { color: var(--ui-text-secondary) }
.cs .cs-choice { width: 100% }
.cs-choice button { padding-inline: 0 }
.cs-choice [aria-pressed=false] { color: var(--ui-text-secondary) }
.cs-choice [aria-pressed=true] { font-weight: 700; box-shadow: 0 0 0 1px var(--ui-stroke-primary) }
.cs-chip { display: inline-flex; align-items: center; gap: 4px; height: 100%; padding: 0 6px; font-size: 11px; color: var(--ui-text-secondary); white-space: nowrap }
.cs-chip .cs-icon { width: 12px; height: 12px }
`

export default {
  id: ID,
  name: 'Cost Sentinel',
  description: 'Spend against the budget, in a pane and in the status bar.',
  register(ctx) {
    rest = ctx.rest
    refreshOnCalls(ctx)
    ctx.register({ id: 'pane', area: 'panes', title: 'Spend', data: { placement: 'right', width: '260px' }, render: () => h(Pane) })
    ctx.register({ id: 'chip', area: 'statusBar.right', order: 120, render: () => h(Chip) })
  }
}
