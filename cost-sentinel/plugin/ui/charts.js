// Draws the spend: against the limits, by day, and by job, session, model, profile and machine.
const MAX_ROWS = 5

// Returns the limit that the ring shows, of the daily and monthly ones that apply to this profile. That is the first
// of them until one is nearly spent, and from then on the fullest.
function leadingLimit(report) {
  const applies = ({ per, profile }) => per !== 'session' && (!profile || profile === report.profile)
  const limits = report.limits.filter(applies)
  return report.state === 'ok' ? limits[0] : limits.toSorted((a, b) => b.percent - a.percent)[0]
}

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
      title: limit.session_id && `The most expensive session today: ${limit.name ?? limit.session_id}`,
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
    const title = describeLine(day, line)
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
    caughtUp > 0 && h(Note, { text: `${money(caughtUp)} of this is from Hermes's history.` }))
}

function Breakdown({ report, by }) {
  const [open, setOpen] = React.useState(false)
  const lines = (report[`by_${by}`] ?? []).filter(line => line.job !== '')
  const nameOf = line => line.name || line[by] || line.session_id || '(no name)'
  const row = (line, key) => {
    const name = nameOf(line)
    // Two rows of one name get a tag that tells them apart, since a long name is cut off at its end.
    const ambiguous = lines.some(other => other !== line && nameOf(other) === name)
    const detail = line.provider ?? line.session_id ?? line.job
    const short = line.session_id ? startOf(line.session_id) : detail
    const doubt = by === 'model' && describePricing(line)
    const tag = [ambiguous && short, doubt].filter(Boolean).join(', ')
    const title = describeLine(detail && detail !== name ? `${name} (${detail})` : name, line)
    const { cost_usd: usd, assumed_usd: assumed } = line
    return h(Row, { key, name, tag, title, value: money(usd), usd, assumed, whole: lines[0].cost_usd })
  }
  const toggle = { className: 'cs-link', 'aria-expanded': open, onClick: () => setOpen(!open) }
  return lines.length > 0 && h(Section, { title: `By ${by}`, aside: `${report.window_days} days` },
    h('ul', null, (open ? lines : lines.slice(0, MAX_ROWS)).map(row)),
    lines.length > MAX_ROWS && h(Button, toggle, open ? 'Show fewer' : `Show ${lines.length - MAX_ROWS} more`))
}
